package pinion

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"pinion/protocol"
)

// A requestHandler answers what the agent asks of its client: tool calls and dialogs.
type requestHandler struct {
	client   *Client
	onDialog DialogHandler
	// refusesUnknown is false if what this client has no function for is left to the session's other clients.
	refusesUnknown bool

	mu    sync.Mutex
	tools []Tool
	open  map[string]openRequest
}

type openRequest struct {
	// toolCallID is empty for a dialog.
	toolCallID string
	cancel     context.CancelFunc
}

func (a *requestHandler) offer(tools ...[]Tool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tools = slices.Concat(tools...)
}

func (a *requestHandler) offered() []Tool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.tools
}

// handleIfNew acts on an event, and tells whether it is new. A server sends its open requests again after a snapshot.
func (a *requestHandler) handleIfNew(event protocol.Event) bool {
	switch event := event.(type) {
	case *protocol.ToolRequestEvent:
		return a.begin(event.ID, event.ToolCallID, func(ctx context.Context) { a.callTool(ctx, event) })
	case *protocol.ToolCancelEvent:
		a.forget(func(id string, _ openRequest) bool { return id == event.ID })
	case *protocol.ExtensionUIClosedEvent:
		a.forget(func(id string, _ openRequest) bool { return id == event.ID })
	case *protocol.ToolExecutionEndEvent:
		a.forget(func(_ string, open openRequest) bool { return open.toolCallID == event.ToolCallID })
	case *protocol.SnapshotEvent:
		a.forgetStale(event)
	case protocol.Dialog:
		if id := dialogID(event); id != "" {
			return a.begin(id, "", func(ctx context.Context) { a.showDialog(ctx, id, event) })
		}
	}
	return true
}

func (a *requestHandler) begin(id, toolCallID string, work func(context.Context)) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, isKnown := a.open[id]; isKnown {
		return false
	}
	ctx, cancel := context.WithCancel(a.client.life)
	a.open[id] = openRequest{toolCallID, cancel}
	go work(ctx)
	return true
}

func (a *requestHandler) forget(isOver func(id string, open openRequest) bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for id, open := range a.open {
		if isOver(id, open) {
			open.cancel()
			delete(a.open, id)
		}
	}
}

// forgetStale ends the requests whose ends were among the events that a snapshot replaces.
func (a *requestHandler) forgetStale(snapshot *protocol.SnapshotEvent) {
	doubtful := map[string]bool{}
	a.forget(func(id string, open openRequest) bool {
		if open.toolCallID == "" {
			doubtful[id] = true
			return false
		}
		return !slices.ContainsFunc(snapshot.RunningTools, func(tool protocol.RunningTool) bool {
			return tool.ToolCallID == open.toolCallID
		})
	})
	if len(doubtful) == 0 {
		return
	}
	go func() {
		// If the dialogs cannot be read, the connection is gone, which ends them all.
		if still, err := a.client.GetDialogs(a.client.life); err == nil {
			for _, dialog := range still.Dialogs {
				delete(doubtful, dialogID(dialog))
			}
			a.forget(func(id string, _ openRequest) bool { return doubtful[id] })
		}
	}()
}

func (a *requestHandler) callTool(ctx context.Context, call *protocol.ToolRequestEvent) {
	tools := a.offered()
	index := slices.IndexFunc(tools, func(tool Tool) bool { return tool.Name == call.ToolName })
	if index < 0 && !a.refusesUnknown {
		return
	}
	respond := func(content any, isError bool) error {
		return a.client.Request(ctx, "tool_response", map[string]any{"id": call.ID, "content": content, "isError": isError}, nil)
	}
	attempt(func() error {
		if index < 0 {
			return fmt.Errorf("the client has no function for the tool %q", call.ToolName)
		}
		result, err := tools[index].Call(ctx, call.Args)
		if err == nil {
			result, err = contentOf(result)
		}
		if err != nil {
			return err
		}
		return respond(result, false)
	}, func(failure string) error { return respond(failure, true) })
}

func (a *requestHandler) showDialog(ctx context.Context, id string, dialog protocol.Dialog) {
	respond := func(answer Answer) error {
		fields := answer.fields(dialog)
		fields["id"] = id
		return a.client.Request(ctx, "extension_ui_response", fields, nil)
	}
	if a.onDialog != nil {
		attempt(func() error { return respond(a.onDialog(ctx, dialog)) }, func(string) error { return respond(Answer{}) })
	} else if a.refusesUnknown {
		_ = respond(Answer{})
	}
}

// attempt runs the user's code, and reports its error, its panic or its runtime.Goexit. If even the report cannot be
// sent, the request is over or the connection is gone, and the waiting calls say so.
func attempt(work func() error, report func(failure string) error) {
	failure, hasFailed := "the function ended its goroutine", true
	defer func() {
		if thrown := recover(); thrown != nil {
			failure = fmt.Sprint("panic: ", thrown)
		}
		if hasFailed {
			_ = report(failure)
		}
	}()
	if err := work(); err != nil {
		failure = err.Error()
	} else {
		hasFailed = false
	}
}
