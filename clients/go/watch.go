package pinion

import (
	"iter"

	"pinion/protocol"
)

// Run is a run that [Client.Start] began.
type Run struct {
	events      *eventQueue
	keepsEvents bool
	// settled is closed when the outcome is known, and done when the session is free for the next run.
	settled, done chan struct{}

	// The client's lock guards the rest, until done is closed.
	hasBegun bool
	// after is the position after which the run's events come. Those in early overtook the reply that gave it.
	after  int64
	early  []placedEvent
	result Result
	err    error
}

type placedEvent struct {
	event    protocol.Event
	position int64
}

// Events gives the run's events until it ends; [Run.Wait] then says how. Each is given once. Leaving the loop does not
// end the run, and a later loop goes on from there.
func (r *Run) Events() iter.Seq[protocol.Event] { return r.events.drain }

// Text is [Run.Events] for the pieces of the model's text alone.
func (r *Run) Text() iter.Seq[string] {
	return func(yield func(string) bool) {
		for event := range r.Events() {
			if update, ok := event.(*protocol.MessageUpdateEvent); ok {
				if text, ok := update.AssistantMessageEvent.(*protocol.TextDeltaUpdate); ok && !yield(text.Delta) {
					return
				}
			}
		}
	}
}

// Wait returns what [Client.Run] would. The events need not have been read.
func (r *Run) Wait() (Result, error) {
	<-r.done
	return r.result, r.err
}

func (r *Run) begin(after int64) {
	r.hasBegun, r.after = true, after
	for _, placed := range r.early {
		r.handleEvent(placed.event, placed.position)
	}
	r.early = nil
}

func (r *Run) handleEvent(event protocol.Event, position int64) {
	if !r.hasBegun {
		r.early = append(r.early, placedEvent{event, position})
		return
	}
	if position <= r.after || r.isSettled() {
		return
	}
	if r.keepsEvents {
		r.events.push(event)
	}
	switch event := event.(type) {
	case *protocol.AgentSettledEvent:
		if event.Result.Status == protocol.RunStatusCompleted {
			r.finish(event.Result, nil)
		} else {
			r.finish(event.Result, &RunError{Result: event.Result})
		}
	case *protocol.SnapshotEvent:
		r.bridge(event, position)
	}
}

// bridge looks for the run's end among the events that were missed. Another run's result must never stand in for it.
func (r *Run) bridge(snapshot *protocol.SnapshotEvent, position int64) {
	if last := snapshot.LastRun; last != nil && last.Since <= r.after && r.after < last.EventID {
		aborted := last.Result.Status == protocol.RunStatusAborted
		data, err := marshal(protocol.AgentSettledEvent{Aborted: aborted, Result: last.Result})
		if err != nil {
			r.finish(Result{}, err)
		}
		r.handleEvent(protocol.DecodeEvent(data), position)
	} else if snapshot.RunningSince == nil || *snapshot.RunningSince > r.after {
		r.finish(Result{}, ErrOutcomeLost)
	}
}

// leave is for when the events come from another session. A run that has yet to begin will begin there.
func (r *Run) leave(err error) {
	r.early = nil
	if r.hasBegun {
		r.finish(Result{}, err)
	}
}

func (r *Run) finish(result Result, err error) {
	if !r.isSettled() {
		r.result, r.err = result, err
		r.events.close()
		close(r.settled)
	}
}

func (r *Run) isSettled() bool {
	select {
	case <-r.settled:
		return true
	default:
		return false
	}
}
