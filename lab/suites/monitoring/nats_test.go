package monitoring

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/bus"
	"github.com/casement-project/casement/lab/labtest"
)

// The manual's commands, with its host.
const (
	exampleHost = "win-1_example_com"

	followEvents = `nats sub 'casement.events.>' --headers-only`
	followJobs   = `nats sub 'casement.jobs.>' --raw --translate 'casement decode'`
	wholeHistory = `nats sub 'casement.events.win-1_example_com.>' --all --terminate-at-end --headers-only`
	lastHour     = `nats sub 'casement.events.win-1_example_com.>' --since 1h --terminate-at-end --raw --translate 'casement decode'`
	viewOutcomes = `nats stream view CASEMENT_EVENTS --subject 'casement.events.win-1_example_com.*.outcome' --translate 'casement decode'`
)

func TestEveryNATSCommandOfTheManualIsTested(t *testing.T) {
	shown := regexp.MustCompile(`(?m)^nats .*`).FindAllString(read(t, manualFile), -1)
	if tested := []string{followEvents, followJobs, wholeHistory, lastHour, viewOutcomes}; !slices.Equal(shown, tested) {
		t.Errorf("the manual shows\n%s\nbut these are tested:\n%s", strings.Join(shown, "\n"), strings.Join(tested, "\n"))
	}
}

func TestTheNATSBinaryReplaysAHostsHistoryAndFollowsTheBus(t *testing.T) {
	e := labtest.Shared(t)
	h := e.Join(1)[0]
	record := e.WindowsHost(h)
	run := func(command string) string {
		t.Helper()
		c := typeIn(e, strings.ReplaceAll(command, exampleHost, bus.HostToken(record.Name)))
		if err := c.wait(e); err != nil || strings.Contains(c.String(), "Violation") {
			t.Fatalf("%s: %v\n%s", command, err, c)
		}
		return c.String()
	}
	inOrder := func(command, output string, parts ...string) {
		t.Helper()
		rest := output
		for _, part := range parts {
			var found bool
			if _, rest, found = strings.Cut(rest, part); !found {
				t.Errorf("%s lacks %q in its place:\n%s", command, part, output)
				return
			}
		}
	}
	const summary = bus.HeaderSummary + ": "
	history := run(wholeHistory)
	t.Log(history)
	inOrder(wholeHistory, history, summary+"Pending", summary+"stage succeeded", summary+"join certificate approved", summary+"Ready")
	inOrder(viewOutcomes, run(viewOutcomes), summary+"stage succeeded", `"verb":"VERB_STAGE"`, summary+"activate succeeded", "end of data")

	var summaries string
	for line := range strings.Lines(run(lastHour + " 2>/dev/null")) {
		var event struct{ Host, Summary string }
		if err := json.Unmarshal([]byte(line), &event); err != nil || event.Host != record.Name {
			t.Fatalf("%s printed %q: %v", lastHour, line, err)
		}
		summaries += event.Summary + "\n"
	}
	inOrder(lastHour, summaries, "Pending", "stage succeeded", "Ready")

	// Neither says when it is listening, so the host is probed until both have heard.
	events, jobs := typeIn(e, followEvents), typeIn(e, followJobs)
	e.Eventually("a live event and a live job", func() error {
		if strings.Contains(events.String(), summary+"carried out: retry") && strings.Contains(jobs.String(), `{"host":"`+record.Name+`"`) {
			return nil
		}
		e.Must(e.Ask(e.Ctx, record, v1alpha1.ActionRetry, "true"))
		return fmt.Errorf("events:\n%s\njobs:\n%s", events, jobs)
	})
}

func TestTheReadOnlyUserCannotPublishOrPurge(t *testing.T) {
	e := labtest.Shared(t)
	for _, command := range []string{
		`nats pub casement.jobs.drainer junk`,
		`nats pub casement.events.a.watcher.transition junk`,
		`nats stream purge CASEMENT_EVENTS --force`,
	} {
		c := typeIn(e, command)
		e.Eventually("the refusal of "+command, func() error {
			if !strings.Contains(strings.ToLower(c.String()), "permissions violation") {
				return errors.New(c.String())
			}
			return nil
		})
	}
}
