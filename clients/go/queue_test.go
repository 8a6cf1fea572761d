package pinion

import (
	"context"
	"errors"
	"iter"
	"strings"
	"testing"

	"pinion/protocol"
)

func TestOnlyALoopThatFallsBehindIsEnded(t *testing.T) {
	c := newClient(nil, true)
	idle := c.Events(context.Background())
	next, stop := iter.Pull2(c.Events(context.Background()))
	defer stop()
	megabyte := protocol.DecodeEvent([]byte(`{"type":"filler","text":"` + strings.Repeat("x", 1<<20) + `"}`))
	for position := range int64(300) {
		c.receive(megabyte, position)
		if _, err, _ := next(); err != nil {
			t.Fatal(err)
		}
	}
	kept := 0
	for _, err := range idle {
		if err == nil {
			kept++
		} else if !errors.Is(err, ErrUnread) {
			t.Fatal(err)
		}
	}
	if kept != 256 {
		t.Fatal(kept)
	}
}
