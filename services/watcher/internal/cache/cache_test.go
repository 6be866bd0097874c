package cache

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// server answers each write with the version or the error that the test has set.
type server struct {
	client.Client
	version string
	err     error
}

func (s *server) answer(object client.Object) error {
	object.SetResourceVersion(s.version)
	return s.err
}

func (s *server) Create(_ context.Context, o client.Object, _ ...client.CreateOption) error {
	return s.answer(o)
}

func (s *server) Delete(_ context.Context, o client.Object, _ ...client.DeleteOption) error {
	return s.answer(o)
}

func (s *server) Patch(_ context.Context, o client.Object, _ client.Patch, _ ...client.PatchOption) error {
	return s.answer(o)
}

func node(version string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "win", ResourceVersion: version}}
}

// play makes one event happen. The test stands in for the watch, so that it can lag.
func play(t *testing.T, c *Cache[*corev1.Node], api *server, event string) (err error) {
	verb, version, _ := strings.Cut(event, " ")
	*api = server{version: version}
	switch verb {
	case "watch":
		c.saw("win", node(version))
	case "watch-deletion":
		c.saw("win", nil)
	case "create":
		err = c.Create(t.Context(), node(""))
	case "patch":
		_, err = c.Patch(t.Context(), c.Get("win"), c.Get("win"))
	case "failed-patch":
		api.err = errors.New("refused")
		if _, err := c.Patch(t.Context(), c.Get("win"), c.Get("win")); err == nil {
			return errors.New("the error was lost")
		}
	case "delete":
		err = c.Delete(t.Context(), c.Get("win"))
	case "expire":
		w := c.written["win"]
		w.expires = w.expires.Add(-overlayLife - time.Second)
		c.written["win"] = w
	default:
		err = errors.New("no such event")
	}
	return err
}

func TestAReadShowsTheWatchersOwnWritesUntilTheWatchPassesThem(t *testing.T) {
	for name, test := range map[string]struct{ events, want string }{
		"a creation":                        {"create 1", "1"},
		"a patch":                           {"watch 1, patch 2", "2"},
		"two patches":                       {"watch 1, patch 2, patch 3", "3"},
		"a deletion":                        {"watch 1, delete", ""},
		"a failed write":                    {"watch 1, failed-patch 2", "1"},
		"the watch brings an earlier write": {"watch 1, patch 2, patch 3, watch 2", "3"},
		"the watch brings a deleted object": {"watch 1, patch 2, delete, watch 2", ""},
		"the watch brings another's write":  {"watch 1, patch 2, watch 5", "5"},
		"another deletes it":                {"watch 1, patch 2, watch-deletion", ""},
		"another deletes what was created":  {"create 1, watch 1, watch-deletion", ""},
		"another creates it again":          {"watch 1, delete, watch 7", "7"},
		"a restored etcd has lower numbers": {"watch 8, patch 9, watch 3", "3"},
		"a restored etcd repeats a number":  {"watch 8, patch 9, watch 9, watch 8", "8"},
		"the watch never brings the write":  {"watch 1, patch 2, expire", "1"},
	} {
		api := new(server)
		c := newCache(api, node(""), Options[*corev1.Node]{})
		for event := range strings.SplitSeq(test.events, ", ") {
			if err := play(t, c, api, event); err != nil {
				t.Fatalf("%s: %s: %v", name, event, err)
			}
		}
		listed, isListed := c.All()["win"]
		if got := versionOf(c.Get("win")); got != test.want || versionOf(listed) != test.want || isListed != (test.want != "") {
			t.Errorf("%s: Get has version %q and All has %q (listed: %t), want %q", name, got, versionOf(listed), isListed, test.want)
		}
	}
}

func TestAWriteIsReportedOnce(t *testing.T) {
	api, reported := new(server), ""
	c := newCache(api, node(""), Options[*corev1.Node]{Changed: func(before, after *corev1.Node) {
		reported += versionOf(before) + ">" + versionOf(after) + " "
	}})
	for event := range strings.SplitSeq("watch 1, patch 2, patch 3, watch 2, watch 3, watch 4, delete, watch-deletion", ", ") {
		if err := play(t, c, api, event); err != nil {
			t.Fatalf("%s: %v", event, err)
		}
	}
	if want := ">1 1>2 2>3 3>4 4> "; reported != want {
		t.Errorf("got %q, want %q", reported, want)
	}
}
