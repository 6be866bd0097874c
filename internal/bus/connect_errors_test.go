package bus

import (
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

// logLines hands each line of a log to the test.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestAConnectionThatFailsLogsItsCauseOnce(t *testing.T) {
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = closed.Close()
	lines := make(logLines, 1000)
	conn, err := Options{URL: closed.Addr().String()}.Connect(Watcher, slog.New(slog.NewTextHandler(lines, nil)),
		nats.ReconnectWait(time.Millisecond), nats.ReconnectJitter(0, 0))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()

	var refusals int
	for quiet := time.After(time.Minute); ; {
		select {
		case line := <-lines:
			if strings.Contains(line, "connection refused") {
				if refusals++; refusals == 1 {
					quiet = time.After(200 * time.Millisecond)
				}
			}
		case <-quiet:
			if refusals != 1 {
				t.Errorf("the cause was logged %d times", refusals)
			}
			return
		}
	}
}
