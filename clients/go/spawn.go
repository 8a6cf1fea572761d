package pinion

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

const (
	terminateAfter = time.Second
	// killAfter is longer than the agent's own limit on an orderly end.
	killAfter = 6 * time.Second
	// lastOutput keeps a grandchild that inherited the pipes from hiding the agent's death.
	lastOutput = 250 * time.Millisecond
)

// SpawnOptions are all optional.
type SpawnOptions struct {
	// Command is a program and its first arguments, in place of "pinion".
	Command []string
	// Dir is the folder in which the agent works.
	Dir string
	// Env has "NAME=value" pairs, which are added to this process's environment.
	Env []string
	// Model is as for --model, such as "sonnet:high".
	Model string
	// Args are further flags.
	Args []string
	// Stderr gets a copy of the agent's warnings.
	Stderr io.Writer
	Tools  []Tool
	// OnDialog answers dialogs. Without it, each is cancelled at once.
	OnDialog DialogHandler
}

// Spawn starts "pinion --mode rpc", and returns when it is ready. The context bounds only that; the agent lasts until
// [Client.Close].
func Spawn(ctx context.Context, options SpawnOptions) (*Client, error) {
	c := newClient(options.OnDialog, true)
	agent := &process{
		client:   c,
		outgoing: make(chan []byte),
		exited:   make(chan struct{}),
		pending:  map[string]chan reply{},
		stderr:   tail{copy: options.Stderr},
	}
	c.transport = agent
	agent.running.Add(1)
	go agent.run(options.command())
	if err := c.handshake(ctx, options.Tools); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (o SpawnOptions) command() *exec.Cmd {
	words := slices.Concat(o.Command, []string{"--mode", "rpc"})
	if len(o.Command) == 0 {
		words = slices.Insert(words, 0, "pinion")
	}
	if o.Model != "" {
		words = append(words, "--model", o.Model)
	}
	cmd := exec.Command(words[0], append(words[1:], o.Args...)...)
	cmd.Dir = o.Dir
	// The agent's input closes even if this process is killed, on any system and behind any wrapper script.
	cmd.Env = slices.Concat(cmd.Environ(), []string{"PINION_STOP_ON_EOF=1"}, o.Env)
	cmd.WaitDelay = lastOutput
	return cmd
}

// run lasts as long as the agent does, and then ends the client with the cause.
func (p *process) run(cmd *exec.Cmd) {
	defer p.running.Done()
	defer close(p.exited)
	cmd.Stdout, cmd.Stderr = &lineWriter{onLine: p.read}, &p.stderr
	if _, err := os.Stat(cmp.Or(cmd.Dir, ".")); err != nil {
		p.client.end(fmt.Errorf("pinion: the agent's folder cannot be used: %w", err))
		return
	}
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		p.client.end(fmt.Errorf(`pinion: the agent could not start: %w; if it is not installed, run "npm install --global ." in a clone of Pinion`, err))
		return
	}
	p.running.Add(2)
	go p.write(stdin)
	go p.enforceEnd(cmd.Process)
	_ = cmd.Wait() // Its state says more than its error.
	p.client.end(&ExitError{cmd.ProcessState.ExitCode(), p.stderr.String(), cmd.ProcessState.String()})
}

// write feeds the agent's input, and closes it to end the agent.
func (p *process) write(stdin io.WriteCloser) {
	defer p.running.Done()
	defer stdin.Close()
	// A broken pipe means that the agent has ended, which run reports with its cause.
	for {
		select {
		case line := <-p.outgoing:
			_, _ = stdin.Write(line)
		case <-p.client.life.Done():
			return
		}
	}
}

// enforceEnd is for an agent that does not heed the end of its input.
func (p *process) enforceEnd(child *os.Process) {
	defer p.running.Done()
	<-p.client.life.Done()
	// These fail if the agent has gone, and the first one on Windows.
	terminate := time.AfterFunc(terminateAfter, func() { _ = child.Signal(syscall.SIGTERM) })
	kill := time.AfterFunc(terminateAfter+killAfter, func() { _ = child.Kill() })
	<-p.exited
	terminate.Stop()
	kill.Stop()
}
