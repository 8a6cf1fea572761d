package pinion

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"
)

const (
	maxRecordBytes = 64 << 20
	maxRecordDepth = 256
	// abortGrace is how long a cancelled call waits for the agent to stop its work.
	abortGrace  = 5 * time.Second
	repeatAbort = 100 * time.Millisecond
)

// traits is what the command table says of a command.
type traits struct {
	// isAnswer is for a command that carries the id of the agent's request.
	isAnswer bool
	// isRepeatable is for a command that does no harm if the agent gets it twice.
	isRepeatable bool
	stoppedBy    string
}

type command struct {
	traits
	name, id string
	json     []byte
}

type reply struct {
	Type     string          `json:"type"`
	ID       string          `json:"id"`
	Success  bool            `json:"success"`
	Data     json.RawMessage `json:"data"`
	Error    string          `json:"error"`
	position int64
}

// Request sends any command, such as one that is newer than this package, and decodes the response's data into result.
// The params must encode as a JSON object. Either may be nil.
func (c *Client) Request(ctx context.Context, name string, params, result any) error {
	answer, err := c.call(ctx, name, params)
	// Work that was cut short must not pass for done. A run's reply says only that it started, which still holds.
	if commandTraits[name].stoppedBy != "" && !startsRun(name) {
		err = cmp.Or(ctx.Err(), err)
	}
	if err != nil || result == nil || answer.Data == nil {
		return err
	}
	if err := json.Unmarshal(answer.Data, result); err != nil {
		return fmt.Errorf("pinion: reading the response to %s: %w", name, err)
	}
	return nil
}

func request[T any](ctx context.Context, c *Client, name string, params any) (result T, err error) {
	err = c.Request(ctx, name, params, &result)
	return result, err
}

// withinGrace leaves work that outlasts ctx by abortGrace to finish by itself.
func withinGrace[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value, none T
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		value, err = work()
	}()
	select {
	case <-done:
	case <-ctx.Done():
		select {
		case <-done:
		case <-time.After(abortGrace):
			return none, ctx.Err()
		}
	}
	return value, err
}

// call sends a command. If ctx ends first and the command can be stopped, it stops it and waits for the reply.
func (c *Client) call(ctx context.Context, name string, params any) (reply, error) {
	if commandTraits[name].stoppedBy == "" {
		return c.exchange(ctx, name, params)
	}
	return withinGrace(ctx, func() (reply, error) { return c.exchangeOrStop(ctx, name, params) })
}

func (c *Client) exchangeOrStop(ctx context.Context, name string, params any) (reply, error) {
	if err := ctx.Err(); err != nil {
		return reply{}, err
	}
	unanswered, answered := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	spare := context.AfterFunc(ctx, func() {
		defer close(stopped)
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortGrace)
		defer cancel()
		// An abort may overtake the command, so it is repeated.
		for pause(unanswered, repeatAbort) && c.stop(grace, unanswered, name) == nil {
		}
	})
	answer, err := c.exchange(unanswered, name, params)
	answered()
	if !spare() {
		// An abort that is still on its way would end the caller's next command.
		<-stopped
		if err != nil {
			err = ctx.Err()
		}
	}
	return answer, err
}

// stop ends a command that has no reply yet. It holds back an abort that would end another caller's run or compaction.
func (c *Client) stop(ctx, unanswered context.Context, name string) error {
	stopper := commandTraits[name].stoppedBy
	if stopper == "abort" {
		state, err := c.GetState(unanswered)
		if err != nil || unanswered.Err() != nil || state.IsStreaming || state.IsCompacting && startsRun(name) {
			return cmp.Or(err, ctx.Err())
		}
	}
	return c.Request(ctx, stopper, nil, nil)
}

func startsRun(name string) bool { return name == "prompt" || name == "continue" }

func (c *Client) exchange(ctx context.Context, name string, params any) (reply, error) {
	if err := cmp.Or(ctx.Err(), context.Cause(c.life)); err != nil {
		return reply{}, err
	}
	cmd, err := c.encode(name, params)
	if err != nil {
		return reply{}, fmt.Errorf("pinion: cannot send %s: %w", name, err)
	}
	bound, release := c.bind(ctx)
	defer release()
	answer, err := c.transport.send(bound, cmd)
	if err != nil {
		return reply{}, cmp.Or(ctx.Err(), context.Cause(c.life), err)
	}
	if !answer.Success {
		return reply{}, &CommandError{name, answer.Error}
	}
	return answer, nil
}

func (c *Client) encode(name string, params any) (command, error) {
	cmd := command{traits: commandTraits[name], name: name}
	var fields map[string]json.RawMessage
	data, err := marshal(params)
	if err == nil {
		err = json.Unmarshal(data, &fields)
	}
	if err != nil {
		return cmd, err
	}
	// The agent cannot read such a record's id, so its refusal would reach no caller.
	const roomForHead = 256
	if len(data) > maxRecordBytes-roomForHead || depthOf(data) > maxRecordDepth {
		return cmd, fmt.Errorf("it is past the limit of %d MB or %d levels of nesting", maxRecordBytes>>20, maxRecordDepth)
	}
	record := map[string]any{}
	for key, value := range fields {
		record[key] = value
	}
	record["type"] = name
	if !cmd.isAnswer {
		cmd.id = "req_" + strconv.FormatInt(c.lastID.Add(1), 10)
		record["id"] = cmd.id
	}
	cmd.json, err = marshal(record)
	return cmd, err
}

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
