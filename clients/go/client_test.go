package pinion_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"pinion"
	"pinion/protocol"
)

var background = context.Background()

func TestCancellingAbortsTheRunAndItsTool(t *testing.T) {
	ctx, cancel := context.WithCancel(background)
	toolEnded := make(chan struct{})
	wait := pinion.NewTool("wait", "Waits.", func(ctx context.Context, _ struct{}) (any, error) {
		defer close(toolEnded)
		cancel()
		<-ctx.Done()
		return nil, ctx.Err()
	})
	agent := spawn(t, scripted(t, calls("wait", "{}"), says("Whole")), wait)

	result, err := agent.Run(ctx, "Go")
	if !errors.Is(err, context.Canceled) || result.Status != protocol.RunStatusAborted {
		t.Fatal(result, err)
	}
	<-toolEnded
	if result, err := agent.Run(background, "Again"); result.Text != "Whole" {
		t.Fatal(result, err)
	}
}

func TestCancellingClosesTheDialogThatHoldsUpAPrompt(t *testing.T) {
	for _, hook := range []string{"input", "before_agent_start"} {
		t.Run(hook, func(t *testing.T) {
			ctx, cancel := context.WithCancel(background)
			defer cancel()
			options := scripted(t, nil)
			extension := filepath.Join(t.TempDir(), "ask.ts")
			source := `export default (pi) => pi.on("` + hook + `", async (_, ctx) => { await ctx.ui.confirm("Sure?", "") })`
			check(t, os.WriteFile(extension, []byte(source), 0o600))
			options.Args = []string{"--extension", extension}
			options.OnDialog = func(open context.Context, _ protocol.Dialog) pinion.Answer {
				cancel()
				<-open.Done()
				return pinion.Answer{}
			}
			if result, err := spawn(t, options).Run(ctx, "Go"); result.Status != protocol.RunStatusAborted {
				t.Fatal(result, err)
			}
		})
	}
}

func TestCancellingStopsBash(t *testing.T) {
	agent := spawn(t, scripted(t))
	ctx, cancel := context.WithCancel(background)
	defer cancel()
	events := agent.Events(ctx)
	go func() {
		for event := range events {
			if _, ok := event.(*protocol.BashExecutionUpdateEvent); ok {
				cancel()
			}
		}
	}()
	if _, err := agent.Bash(ctx, protocol.BashParams{Command: "echo begun; sleep 1000"}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if result := must(agent.Bash(background, protocol.BashParams{Command: "true"})); *result.ExitCode != 0 {
		t.Fatal(result)
	}
}

func TestWhatGoesWrongInAToolIsAnErrorForTheModel(t *testing.T) {
	faults := map[string]func() any{
		"panic: broken":    func() any { panic("broken") },
		"goroutine":        func() any { runtime.Goexit(); return nil },
		"unsupported type": func() any { return make(chan int) },
	}
	tool := pinion.NewTool("try", "Tries.", func(_ context.Context, args struct{ Fault string }) (any, error) {
		return faults[args.Fault](), nil
	})
	var replies []object
	for fault := range faults {
		replies = append(replies, calls("try", `{"Fault":"`+fault+`"}`))
	}
	agent := spawn(t, scripted(t, append(replies, says("Sorry"))...), tool)
	must(agent.Run(background, "Go"))

	for _, message := range must(agent.GetMessages(background)).Messages {
		if result, ok := message.(*protocol.ToolResultMessage); ok && result.IsError {
			for fault := range faults {
				if strings.Contains(result.Content[0].(*protocol.TextContent).Text, fault) {
					delete(faults, fault)
				}
			}
		}
	}
	if len(faults) > 0 {
		t.Fatal("the model was not told of", faults)
	}
}

func TestOutputMayBeAListOfATypeThatContainsItself(t *testing.T) {
	type node struct {
		Name     string `json:"name"`
		Children []node `json:"children,omitempty"`
	}
	agent := spawn(t, scripted(t,
		calls("submit_result", `{"result":[{"name":"a","children":[{"name":1}]}]}`),
		calls("submit_result", `{"result":[{"name":"a","children":[{"name":"b"}]}]}`),
	))
	nodes, result, err := pinion.RunAs[[]node](background, agent, "Go")
	if err != nil || result.Turns != 2 || nodes[0].Children[0].Name != "b" {
		t.Fatal(nodes, result, err)
	}
}

func TestBadCallsAreRefusedAndCloseFailsTheRest(t *testing.T) {
	agent := spawn(t, scripted(t, nil))
	var refusal *pinion.CommandError
	if _, err := agent.Run(background, "Go", pinion.MaxTurns(0)); !errors.As(err, &refusal) {
		t.Fatal("a limit of zero was taken as none:", err)
	}
	var deep any
	for range 300 {
		deep = []any{deep}
	}
	if err := agent.Request(background, "get_state", object{"deep": deep}, nil); err == nil || !strings.Contains(err.Error(), "256") {
		t.Fatal(err)
	}

	run := must(agent.Start(background, "Go"))
	for range run.Text() {
		must(agent.GetState(background))
		agent.Close()
	}
	if _, err := run.Wait(); !errors.Is(err, pinion.ErrClosed) {
		t.Fatal(err)
	}
}
