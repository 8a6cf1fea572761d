package pinion

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"pinion/protocol"
)

// Result says how a run ended, and what it used.
type Result = protocol.RunResult

// A RunOption sets a limit or an input of one run.
type RunOption struct {
	name  string
	value any
}

// MaxTurns is the most replies that the run may ask for.
func MaxTurns(turns int) RunOption { return RunOption{"maxTurns", turns} }

// MaxCost is in US dollars. No request starts once they are spent.
func MaxCost(dollars float64) RunOption { return RunOption{"maxCost", dollars} }

// MaxTime is how long the run may last.
func MaxTime(limit time.Duration) RunOption {
	return RunOption{"maxTimeMs", float64(limit) / float64(time.Millisecond)}
}

// Verify names commands that must pass when the model stops. It is shown a failure, and goes on.
func Verify(commands ...string) RunOption { return RunOption{"verify", commands} }

// VerifyRounds is how often the model may go on after a failure. The default is 3.
func VerifyRounds(rounds int) RunOption { return RunOption{"verifyRounds", rounds} }

// Protect names files that are put back before each verification, and at the end.
func Protect(globs ...string) RunOption { return RunOption{"protect", globs} }

// Attempts is how often the run may be tried, each time from its first files and context. It needs [Verify].
func Attempts(count int) RunOption { return RunOption{"attempts", count} }

// AttemptModels names the model of each attempt, in turn.
func AttemptModels(names ...string) RunOption { return RunOption{"attemptModels", names} }

// RevertOnFailure says whether a run that does not complete is undone.
func RevertOnFailure(revert bool) RunOption { return RunOption{"revertOnFailure", revert} }

// Budget is in US dollars, for the whole session.
func Budget(dollars float64) RunOption { return RunOption{"budget", dollars} }

// Traceparent is the W3C parent of the run's span.
func Traceparent(parent string) RunOption { return RunOption{"traceparent", parent} }

// Images go to the model with the message.
func Images(images ...protocol.ImageContent) RunOption { return RunOption{"images", images} }

// OutputSchema is the JSON Schema that the result's Output must fit. See [SchemaFor] and [RunAs].
func OutputSchema(schema json.RawMessage) RunOption { return RunOption{"outputSchema", schema} }

// Run runs a prompt to its end. The error is nil only if the run completed. One that ended otherwise gives its result
// and a [*RunError]. When ctx ends, the run is aborted.
func (c *Client) Run(ctx context.Context, message string, options ...RunOption) (Result, error) {
	return outcome(c.start(ctx, "prompt", map[string]any{"message": message}, options, false))
}

// Continue is [Client.Run] with no new message, as after a limit.
func (c *Client) Continue(ctx context.Context, options ...RunOption) (Result, error) {
	return outcome(c.start(ctx, "continue", map[string]any{}, options, false))
}

// Start is [Client.Run] that returns once the run has begun, so that its events can be read.
func (c *Client) Start(ctx context.Context, message string, options ...RunOption) (*Run, error) {
	return c.start(ctx, "prompt", map[string]any{"message": message}, options, true)
}

// RunAs is [Client.Run] for an answer of type T, whose schema [SchemaFor] gives.
func RunAs[T any](ctx context.Context, c *Client, message string, options ...RunOption) (T, Result, error) {
	var output, none T
	schema, err := SchemaFor[T]()
	if err != nil {
		return none, Result{}, err
	}
	result, err := c.Run(ctx, message, append(slices.Clip(options), OutputSchema(schema))...)
	if err != nil {
		return none, result, err
	}
	if err := json.Unmarshal(result.Output, &output); err != nil {
		return none, result, fmt.Errorf("pinion: the run's output is no %v: %w", reflect.TypeFor[T](), err)
	}
	return output, result, nil
}

func withOptions(params map[string]any, options []RunOption) map[string]any {
	for _, option := range options {
		params[option.name] = option.value
	}
	return params
}

func outcome(run *Run, err error) (Result, error) {
	if err != nil {
		return Result{}, err
	}
	return run.Wait()
}

func (c *Client) start(ctx context.Context, name string, params map[string]any, options []RunOption, keepsEvents bool) (*Run, error) {
	// A run that begins after its caller has left is still supervised, and so aborted.
	return withinGrace(ctx, func() (*Run, error) { return c.begin(ctx, name, withOptions(params, options), keepsEvents) })
}

func (c *Client) begin(ctx context.Context, name string, params map[string]any, keepsEvents bool) (*Run, error) {
	run := &Run{events: newEventQueue(), keepsEvents: keepsEvents, settled: make(chan struct{}), done: make(chan struct{})}
	c.locked(func() { c.runs[run] = struct{}{} })
	answer, err := c.exchangeOrStop(ctx, name, params)
	var accepted protocol.PromptAccepted
	if err == nil && json.Unmarshal(answer.Data, &accepted) == nil && accepted.Disposition == protocol.PromptAcceptedDispositionHandled {
		err = ErrNoRun
	}
	if err != nil {
		c.locked(func() { delete(c.runs, run) })
		return nil, err
	}
	c.locked(func() { run.begin(answer.position) })
	go c.supervise(ctx, run)
	return run, nil
}

// supervise ends a run with its context or its client. Once it has returned, no abort can reach a later run.
func (c *Client) supervise(ctx context.Context, run *Run) {
	var cause error
	select {
	case <-run.settled:
	case <-c.life.Done():
		cause = context.Cause(c.life)
	case <-ctx.Done():
		cause = ctx.Err()
		c.abortRun(run)
	}
	c.locked(func() {
		run.finish(Result{}, cause)
		delete(c.runs, run)
	})
	if failure, ok := run.err.(*RunError); ok && failure.Result.Status == protocol.RunStatusAborted {
		failure.cause = cause
	}
	close(run.done)
}

func (c *Client) abortRun(run *Run) {
	grace, cancel := context.WithTimeout(c.life, abortGrace)
	defer cancel()
	if run.isSettled() || c.Abort(grace) != nil {
		return
	}
	select {
	case <-run.settled:
	case <-grace.Done():
	}
}
