package pinion_test

import (
	"bufio"
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pinion"
	"pinion/protocol"
)

// serve starts the real server, and gives the link that it prints.
func serve(t *testing.T, replies ...object) string {
	checkLeaks(t)
	options := scripted(t, replies...)
	server := exec.Command(options.Command[0], options.Command[1], "serve", "--port", "0", "--model", options.Model)
	server.Dir, server.Env = options.Dir, append(options.Env, "PATH="+os.Getenv("PATH"))
	lines := bufio.NewScanner(must(server.StdoutPipe()))
	check(t, server.Start())
	t.Cleanup(func() {
		server.Process.Kill()
		server.Wait()
	})
	for lines.Scan() {
		if link := regexp.MustCompile(`http://\S+#token=\S+`).FindString(lines.Text()); link != "" {
			return link
		}
	}
	t.Fatal("the server printed no link")
	return ""
}

func TestASecondClientJoinsAndSeesACancelledRunEnd(t *testing.T) {
	link := serve(t, nil)
	owner := must(pinion.Connect(background, pinion.ConnectOptions{URL: link}))
	defer owner.Close()
	guest := must(pinion.Connect(background, pinion.ConnectOptions{URL: link, SessionID: must(owner.GetState(background)).SessionID}))
	defer guest.Close()
	events := guest.Events(background)

	ctx, cancel := context.WithCancel(background)
	defer cancel()
	run := must(owner.Start(ctx, "Go"))
	for range run.Text() {
		cancel()
	}
	if _, err := run.Wait(); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	for event, err := range events {
		check(t, err)
		if settled, ok := event.(*protocol.AgentSettledEvent); ok {
			if !settled.Aborted {
				t.Error(settled.Result)
			}
			break
		}
	}

	var refusal *pinion.HTTPError
	_, err := pinion.Connect(background, pinion.ConnectOptions{URL: link, SessionID: "no-such-session"})
	if !errors.As(err, &refusal) || refusal.Status != http.StatusNotFound {
		t.Fatal(err)
	}
}

// latePrompts holds a prompt back until the client has sent two other commands.
type latePrompts struct {
	onPrompt func()
	others   chan struct{}
}

func (l latePrompts) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasSuffix(request.URL.Path, "/commands") && request.Header.Get("Idempotency-Key") != "" {
		l.onPrompt()
		<-l.others
		<-l.others
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	select {
	case l.others <- struct{}{}:
	default:
	}
	return response, err
}

func TestCancellingAnUnansweredPromptSparesAnothersRun(t *testing.T) {
	link := serve(t, nil)
	owner := must(pinion.Connect(background, pinion.ConnectOptions{URL: link}))
	defer owner.Close()
	ctx, cancel := context.WithCancel(background)
	defer cancel()
	guest := must(pinion.Connect(background, pinion.ConnectOptions{
		URL:        link,
		SessionID:  must(owner.GetState(background)).SessionID,
		HTTPClient: &http.Client{Transport: latePrompts{cancel, make(chan struct{})}},
	}))
	defer guest.Close()
	for range must(owner.Start(background, "Go")).Text() {
		break
	}

	for range 2 {
		if _, err := guest.Run(ctx, "Mine"); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		if !must(owner.GetState(background)).IsStreaming {
			t.Fatal("the other client's run was aborted")
		}
	}
}

func TestSessionsAreListedOverPagesAndDeleted(t *testing.T) {
	server := pinion.ConnectOptions{URL: serve(t), HTTPClient: &http.Client{Transport: pagesOfOne{}}}
	for _, server.Name = range []string{"First", "Second"} {
		must(pinion.Connect(background, server)).Close()
	}
	list := func() (names, ids []string) {
		for session, err := range pinion.ListSessions(background, server) {
			check(t, err)
			names, ids = append(names, session.Name), append(ids, session.ID)
		}
		return names, ids
	}
	names, ids := list()
	if !slices.Equal(names, []string{"Second", "First"}) {
		t.Fatal(names)
	}
	check(t, pinion.DeleteSession(background, server, ids[0]))
	if names, _ := list(); !slices.Equal(names, []string{"First"}) {
		t.Fatal(names)
	}
	var refusal *pinion.HTTPError
	if err := pinion.DeleteSession(background, server, ids[0]); !errors.As(err, &refusal) || refusal.Status != http.StatusNotFound {
		t.Fatal(err)
	}
}

type pagesOfOne struct{}

func (pagesOfOne) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.Method == http.MethodGet && request.URL.Path == "/v1/sessions" {
		request.URL.RawQuery += "&limit=1"
	}
	return (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
}
