package pinion

import (
	"sync"

	"pinion/protocol"
)

// An eventQueue never blocks. If a slow loop held up the transport, a call from inside that loop would never return.
type eventQueue struct {
	changed *sync.Cond
	events  []protocol.Event
	// bytes is the size of the events' JSON.
	bytes  int
	closed bool
}

func newEventQueue() *eventQueue { return &eventQueue{changed: sync.NewCond(new(sync.Mutex))} }

// push gives the size of what is now unread.
func (q *eventQueue) push(event protocol.Event) int {
	q.changed.L.Lock()
	defer q.changed.L.Unlock()
	q.events = append(q.events, event)
	q.bytes += len(event.JSON())
	q.changed.Signal()
	return q.bytes
}

func (q *eventQueue) close() {
	q.changed.L.Lock()
	defer q.changed.L.Unlock()
	q.closed = true
	q.changed.Broadcast()
}

// drain is an iterator over the unread events, until the queue is closed and empty.
func (q *eventQueue) drain(yield func(protocol.Event) bool) {
	for event := q.next(); event != nil && yield(event); event = q.next() {
	}
}

func (q *eventQueue) next() (event protocol.Event) {
	q.changed.L.Lock()
	defer q.changed.L.Unlock()
	for len(q.events) == 0 {
		if q.closed {
			return nil
		}
		q.changed.Wait()
	}
	event, q.events[0] = q.events[0], nil
	q.events = q.events[1:]
	q.bytes -= len(event.JSON())
	return event
}
