package pinion

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"pinion/protocol"
)

// longestSilence is three of the server's keep-alive comments. A connection can die without a sign.
const longestSilence = 45 * time.Second

// An eventStream is one session's events, resumed from the last one whenever the connection breaks.
type eventStream struct {
	client    *Client
	server    *endpoint
	sessionID string
	stop      context.CancelFunc
	// opened is closed once no later event can be missed.
	opened, ended chan struct{}

	// The rest belongs to the stream's goroutine.
	hasOpened bool
	lastID    int64
	retries   backoff
	decoder   protocol.Decoder
}

func openStream(client *Client, server *endpoint, sessionID string) *eventStream {
	ctx, stop := context.WithCancel(client.life)
	s := &eventStream{client: client, server: server, sessionID: sessionID, stop: stop}
	s.opened, s.ended = make(chan struct{}), make(chan struct{})
	go func() {
		defer close(s.ended)
		failure := s.read(ctx)
		for s.hasOpened && !isFinal(failure.Status) && s.retries.wait(ctx, failure) {
			failure = s.read(ctx)
		}
		if ctx.Err() == nil {
			client.end(failure)
		}
	}()
	return s
}

func isFinal(status int) bool {
	return status != 0 && status < 500 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests
}

func (s *eventStream) awaitOpen(ctx context.Context) error {
	select {
	case <-s.opened:
		return nil
	case <-s.ended:
		return cmp.Or(context.Cause(s.client.life), errors.New("pinion: the client changed to another session"))
	case <-ctx.Done():
		return ctx.Err()
	}
}

// read reads one connection, and gives what ended it.
func (s *eventStream) read(ctx context.Context) *HTTPError {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(longestSilence, func() { cancel(fmt.Errorf("silent for %v", longestSilence)) })
	defer silence.Stop()

	header := http.Header{"Accept": {"text/event-stream"}}
	if s.hasOpened {
		header.Set("Last-Event-ID", strconv.FormatInt(s.lastID, 10))
	}
	response, failure := s.server.do(ctx, http.MethodGet, sessionPath(s.sessionID)+"/events", header, nil)
	if failure != nil {
		return failure
	}
	defer response.Body.Close()
	startID, err := eventIDOf(response)
	if err != nil || response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 1<<16))
		return s.server.refusal(response, text)
	}
	if !s.hasOpened {
		s.hasOpened, s.lastID = true, startID
		close(s.opened)
	}
	s.retries = backoff{patience: s.server.patience}

	lines := lineWriter{onLine: s.parser(startID)}
	for chunk := make([]byte, 64<<10); err == nil; {
		var size int
		size, err = response.Body.Read(chunk)
		silence.Reset(longestSilence)
		_, _ = lines.Write(chunk[:size])
	}
	return s.server.lost(cmp.Or(context.Cause(ctx), err))
}

// parser takes the lines of server-sent events. An event that the connection cuts short is never delivered.
func (s *eventStream) parser(startID int64) func(line []byte) {
	var data [][]byte
	id := startID
	return func(line []byte) {
		line = bytes.TrimSuffix(line, []byte("\r"))
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch {
		case len(line) == 0:
			s.deliver(bytes.Join(data, []byte("\n")), id)
			data, id = nil, startID
		case string(field) == "data":
			data = append(data, value)
		case string(field) == "id":
			id, _ = strconv.ParseInt(string(value), 10, 64)
		}
	}
}

func (s *eventStream) deliver(data []byte, id int64) {
	event := s.decoder.Decode(data)
	if event == nil {
		return
	}
	// A request that is sent again keeps its old id.
	if _, isSnapshot := event.(*protocol.SnapshotEvent); isSnapshot || id > s.lastID {
		s.lastID = id
	}
	s.client.receive(event, s.lastID)
}
