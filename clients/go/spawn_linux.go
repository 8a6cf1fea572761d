package pinion

import "syscall"

// endWithParent stops the agent's work at once if this process is killed.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }
