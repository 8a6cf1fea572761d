package pinion

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strings"
	"sync"

	"pinion/protocol"
)

const keptStderrBytes = 64 << 10

// A process is the transport to a spawned agent.
type process struct {
	client   *Client
	outgoing chan []byte
	exited   chan struct{}
	running  sync.WaitGroup
	stderr   tail
	decoder  protocol.Decoder
	// position counts the records that were read.
	position int64

	mu      sync.Mutex
	pending map[string]chan reply
}

func (p *process) wait() { p.running.Wait() }

func (p *process) send(ctx context.Context, cmd command) (reply, error) {
	replies := make(chan reply, 1)
	if cmd.isAnswer {
		replies <- reply{Success: true}
	} else {
		p.mu.Lock()
		p.pending[cmd.id] = replies
		p.mu.Unlock()
		defer p.takePending(cmd.id)
	}
	select {
	case p.outgoing <- append(cmd.json, '\n'):
	case <-ctx.Done():
		return reply{}, ctx.Err()
	}
	select {
	case answer := <-replies:
		return answer, nil
	case <-ctx.Done():
		// The agent's last words still count.
		if len(replies) > 0 {
			return <-replies, nil
		}
		return reply{}, ctx.Err()
	}
}

func (p *process) takePending(id string) chan reply {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer delete(p.pending, id)
	return p.pending[id]
}

func (p *process) read(line []byte) {
	event := p.decoder.Decode(line)
	if event == nil {
		// A wrapper script may print a line of its own, which is a diagnostic like any other.
		_, _ = p.stderr.Write(append(line, '\n'))
		return
	}
	p.position++
	if event.EventType() != "response" {
		p.client.receive(event, p.position)
		return
	}
	answer := reply{position: p.position}
	if err := json.Unmarshal(line, &answer); err != nil {
		answer.Success, answer.Error = false, err.Error()
	}
	if replies := p.takePending(answer.ID); replies != nil {
		replies <- answer
	}
}

// A lineWriter splits on LF only. Each line is the handler's to keep.
type lineWriter struct {
	onLine  func(line []byte)
	partial []byte
}

func (w *lineWriter) Write(chunk []byte) (int, error) {
	for rest := chunk; len(rest) > 0; {
		line, after, isWhole := bytes.Cut(rest, []byte("\n"))
		w.partial, rest = append(w.partial, line...), after
		if isWhole {
			w.onLine(w.partial)
			w.partial = nil
		}
	}
	return len(chunk), nil
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
	copy io.Writer
}

func (t *tail) Write(chunk []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, chunk...)
	t.kept = t.kept[max(0, len(t.kept)-keptStderrBytes):]
	if t.copy != nil {
		_, _ = t.copy.Write(chunk) // The pipe must be drained even if the copy fails.
	}
	return len(chunk), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(string(t.kept), "\uFFFD")
}
