package pinion

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"pinion/protocol"
)

var (
	// ErrClosed is the error of every call that waits at [Client.Close], or comes after it.
	ErrClosed = errors.New("pinion: the client is closed")
	// ErrNoRun means that an extension handled a prompt. Send such a prompt with [Client.Prompt].
	ErrNoRun = errors.New("pinion: an extension handled the prompt, so there was no run")
	// ErrUnread ends a loop over [Client.Events] that fell too far behind. The client goes on.
	ErrUnread = errors.New("pinion: more than 256 MB of events were left unread")
	// ErrOutcomeLost means that the server restarted, or that later runs came while the client was away.
	ErrOutcomeLost = errors.New("pinion: the server no longer knows how the run ended; the session's messages show how far it got")
)

// CommandError means that the agent refused a command, or could not carry it out.
type CommandError struct {
	Command string
	Message string
}

func (e *CommandError) Error() string { return fmt.Sprintf("pinion: %s: %s", e.Command, e.Message) }

// RunError means that a run failed, was aborted or reached a limit. If its context ended it, it wraps that error.
type RunError struct {
	Result Result
	cause  error
}

func (e *RunError) Error() string {
	switch {
	case e.cause != nil:
		return fmt.Sprintf("pinion: the run was aborted: %v", e.cause)
	case e.Result.Status == protocol.RunStatusAborted:
		return "pinion: the run was aborted"
	case e.Result.Status == protocol.RunStatusLimit:
		return fmt.Sprintf("pinion: the run reached its limit of %s", e.Result.Limit)
	}
	return fmt.Sprintf("pinion: the run ended as %q: %s", e.Result.Status, e.Result.Error)
}

func (e *RunError) Unwrap() error { return e.cause }

// ExitError means that a spawned agent has ended.
type ExitError struct {
	// Code is -1 if a signal ended it.
	Code int
	// Stderr is the end of what it wrote there.
	Stderr string
	how    string
}

func (e *ExitError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("pinion: the agent ended (%s)\n%s", e.how, e.Stderr))
}

// HTTPError means that the server refused a request, or gave no answer.
type HTTPError struct {
	// Status is 0 if no answer came.
	Status     int
	RetryAfter time.Duration
	err        error
}

func (e *HTTPError) Error() string { return "pinion: " + e.err.Error() }

func (e *HTTPError) Unwrap() error { return e.err }
