// Package pinion drives a Pinion coding agent: one that [Spawn] starts, or one that [Connect] reaches over HTTP.
// Both give a [Client].
//
//	agent, err := pinion.Spawn(ctx, pinion.SpawnOptions{Model: "sonnet:high"})
//	if err != nil {
//		return err
//	}
//	defer agent.Close()
//	result, err := agent.Run(ctx, "Fix the failing test.", pinion.MaxCost(0.50))
package pinion

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"

	"pinion/protocol"
)

// maxUnreadBytes keeps a loop that was never started from filling the memory. A run's own events end with the run.
const maxUnreadBytes = 4 * maxRecordBytes

// A transport carries commands to the agent, and hands what it receives to [Client.receive].
//
// Each record has a position. An event came after a command took effect if its position is above the reply's.
type transport interface {
	// send waits for the reply, unless the command is an answer. It gives up when ctx ends.
	send(ctx context.Context, cmd command) (reply, error)
	// wait returns when everything that the transport started has ended, which follows the client's end.
	wait()
}

// Client is one session of an agent. It is safe for concurrent use, also from its own tools and dialog handler.
type Client struct {
	transport transport
	answers   *requestHandler
	// life ends when the client is closed or the agent is lost. Its cause is what calls fail with.
	life   context.Context
	end    context.CancelCauseFunc
	lastID atomic.Int64

	mu       sync.Mutex
	runs     map[*Run]struct{}
	watchers map[*eventQueue]context.CancelCauseFunc
}

func newClient(onDialog DialogHandler, refusesUnknown bool) *Client {
	c := &Client{runs: map[*Run]struct{}{}, watchers: map[*eventQueue]context.CancelCauseFunc{}}
	c.life, c.end = context.WithCancelCause(context.Background())
	c.answers = &requestHandler{client: c, onDialog: onDialog, refusesUnknown: refusesUnknown, open: map[string]openRequest{}}
	return c
}

// handshake waits until the agent has answered, and has the client's tools.
func (c *Client) handshake(ctx context.Context, tools []Tool) error {
	if len(tools) > 0 {
		return c.RegisterTools(ctx, tools...)
	}
	return c.Request(ctx, "get_state", nil, nil)
}

// Close fails every waiting call with [ErrClosed], and cancels the contexts of running tools. A spawned agent is
// aborted, and has gone when Close returns. A server keeps the session, and its run goes on. The error is always nil.
func (c *Client) Close() error {
	c.end(ErrClosed)
	c.transport.wait()
	return nil
}

// Events gives every event from this call on, whichever run it belongs to. When ctx or the client ends, the last pair
// holds the cause. Events wait in memory until they are read, and past 256 MB that cause is [ErrUnread].
func (c *Client) Events(ctx context.Context) iter.Seq2[protocol.Event, error] {
	ctx, release := c.bind(ctx)
	ctx, giveUp := context.WithCancelCause(ctx)
	queue := newEventQueue()
	c.locked(func() { c.watchers[queue] = giveUp })
	context.AfterFunc(ctx, func() {
		release()
		c.locked(func() { delete(c.watchers, queue) })
		queue.close()
	})
	return func(yield func(protocol.Event, error) bool) {
		defer release()
		for event := range queue.drain {
			if !yield(event, nil) {
				return
			}
		}
		yield(nil, context.Cause(ctx))
	}
}

// Steer queues a message that the model reads as soon as the current turn's tools have finished.
func (c *Client) Steer(ctx context.Context, message string, images ...protocol.ImageContent) error {
	return c.Request(ctx, "steer", protocol.SteerParams{Message: message, Images: images}, nil)
}

// FollowUp queues a message for the moment when the run would otherwise end.
func (c *Client) FollowUp(ctx context.Context, message string, images ...protocol.ImageContent) error {
	return c.Request(ctx, "follow_up", protocol.FollowUpParams{Message: message, Images: images}, nil)
}

// receive never waits for the user's code, which may itself be waiting for a reply that is yet to be read.
func (c *Client) receive(event protocol.Event, position int64) {
	if !c.answers.handleIfNew(event) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for queue, giveUp := range c.watchers {
		if queue.push(event) > maxUnreadBytes {
			delete(c.watchers, queue)
			giveUp(ErrUnread)
		}
	}
	for run := range c.runs {
		run.handleEvent(event, position)
	}
}

// bind gives a context that also ends with the client.
func (c *Client) bind(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.life, func() { cancel(context.Cause(c.life)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

func (c *Client) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}
