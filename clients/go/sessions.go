package pinion

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// SessionSummary describes one session of a server. To join it, give its ID to [Connect].
type SessionSummary struct {
	ID           string    `json:"id"`
	Name         string    `json:"name"`
	FirstMessage string    `json:"firstMessage"`
	Created      time.Time `json:"created"`
	Modified     time.Time `json:"modified"`
	IsRunning    bool      `json:"isRunning"`
}

// ListSessions gives every session of the server that options name, the newest first. Each page is fetched when it is
// reached. After an error there are no more.
func ListSessions(ctx context.Context, options ConnectOptions) iter.Seq2[SessionSummary, error] {
	return func(yield func(SessionSummary, error) bool) {
		server, err := newEndpoint(options)
		if err != nil {
			yield(SessionSummary{}, err)
			return
		}
		defer server.release()
		for query := ""; ; {
			var page struct {
				Sessions   []SessionSummary
				NextCursor string
			}
			// An address that is wrong must fail at once, so only a later page is asked for again.
			if _, err := server.call(ctx, http.MethodGet, "/v1/sessions"+query, http.Header{}, nil, query != "", &page); err != nil {
				yield(SessionSummary{}, err)
				return
			}
			for _, session := range page.Sessions {
				if !yield(session, nil) {
					return
				}
			}
			if page.NextCursor == "" {
				return
			}
			query = "?cursor=" + url.QueryEscape(page.NextCursor)
		}
	}
}

// DeleteSession aborts a session's work on the server that options name, and removes the session for good.
func DeleteSession(ctx context.Context, options ConnectOptions, id string) error {
	server, err := newEndpoint(options)
	if err != nil {
		return err
	}
	defer server.release()
	_, err = server.call(ctx, http.MethodDelete, sessionPath(id), http.Header{}, nil, false, nil)
	return err
}

func sessionPath(id string) string { return "/v1/sessions/" + url.PathEscape(id) }
