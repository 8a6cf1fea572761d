package pinion_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"pinion"
)

type object = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(condition func() bool) bool {
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

var clientFrame = regexp.MustCompile(`(?m)^(pinion\.|os/exec\.|net/http\.\(\*persistConn\))`)

// checkLeaks fails a test that leaves behind a goroutine of the client, of its child or of its connections.
func checkLeaks(t *testing.T) {
	t.Cleanup(func() {
		stacks := make([]byte, 1<<20)
		if !eventually(func() bool { return !clientFrame.Match(stacks[:runtime.Stack(stacks, true)]) }) {
			t.Errorf("goroutines are left:\n%s", stacks[:runtime.Stack(stacks, true)])
		}
	})
}

func says(text string) object { return object{"content": text} }

func calls(tool, args string) object {
	return object{"tool_calls": []object{{"index": 0, "id": "call_" + tool, "function": object{"name": tool, "arguments": args}}}}
}

// scripted gives the options for the real agent, with a model that gives the replies in turn. A nil one never ends.
func scripted(t *testing.T, replies ...object) pinion.SpawnOptions {
	var turn atomic.Int64
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		send := func(choice object) {
			fmt.Fprintf(w, "data: %s\n\n", must(json.Marshal(object{"choices": []object{choice}})))
			w.(http.Flusher).Flush()
		}
		if reply := replies[turn.Add(1)-1]; reply != nil {
			send(object{"delta": reply, "finish_reason": "stop"})
		} else {
			send(object{"delta": says("Half")})
			<-r.Context().Done()
		}
	}))
	home := t.TempDir()
	t.Cleanup(func() {
		model.CloseClientConnections()
		model.Close()
	})
	mock := object{"baseUrl": model.URL, "api": "openai-completions", "apiKey": "key", "models": []object{{"id": "wren"}}}
	check(t, os.WriteFile(filepath.Join(home, "models.json"), must(json.Marshal(object{"providers": object{"mock": mock}})), 0o600))
	return pinion.SpawnOptions{
		Command: []string{"node", must(filepath.Abs("../../dist/cli.cjs"))},
		Dir:     t.TempDir(),
		Env:     []string{"HOME=" + home, "PI_CODING_AGENT_DIR=" + home, "PI_OFFLINE=1"},
		Model:   "mock/wren",
	}
}

func spawn(t *testing.T, options pinion.SpawnOptions, tools ...pinion.Tool) *pinion.Client {
	checkLeaks(t)
	options.Tools = tools
	agent := must(pinion.Spawn(context.Background(), options))
	t.Cleanup(func() { agent.Close() })
	return agent
}
