//go:build !linux

package pinion

import "syscall"

// endWithParent has no help from the system here. The agent ends when it finds its pipes closed.
func endWithParent() *syscall.SysProcAttr { return nil }
