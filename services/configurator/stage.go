package configurator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/payload"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

const (
	// maxUploads is how often files that arrive damaged are sent.
	maxUploads = 3
	// probeWait is how long a probe waits for a download. The staging that follows takes the download over.
	probeWait        = 2 * time.Minute
	progressInterval = 2 * time.Second
)

// blobs are the files of each of a plan's components.
type blobs []payload.Files

func (b *blobs) close() {
	for _, files := range *b {
		files.Close()
	}
	*b = nil
}

// pick returns the files with these digests, once each and largest first.
func (b blobs) pick(digests []string) (picked []payload.File, ok bool) {
	all := slices.Concat(b...)
	for _, digest := range slices.Compact(slices.Sorted(slices.Values(digests))) {
		i := slices.IndexFunc(all, func(f payload.File) bool { return f.SHA256 == digest })
		if i < 0 {
			return nil, false
		}
		picked = append(picked, all[i])
	}
	slices.SortStableFunc(picked, func(a, b payload.File) int { return cmp.Compare(b.Size, a.Size) })
	return picked, true
}

// getPayload comes before the connection, so that a wrong download is refused with the host untouched.
func (j *job) getPayload(ctx context.Context) error {
	components := takeDownloads(j.request.GetPlan().GetComponents())
	live := takeDownloads(j.request.GetPlan().GetLive().GetComponents())
	switch j.verb {
	case activate:
		j.getLiveFiles(ctx, live)
	case stage:
		return j.getComponents(ctx, components)
	case probe:
		j.request.Plan = nil
		ctx, cancel := context.WithTimeout(ctx, probeWait)
		defer cancel()
		err := j.getComponents(ctx, components)
		j.request.Binaries = nil
		j.payload.close() // A probe sends none of it, and may wait long for its host.
		if payload.IsRejected(err) {
			return err
		}
		if err != nil {
			j.work.Log.Info("probing without the payload", "error", err)
		}
	}
	return nil
}

// takeDownloads returns copies of a plan's components, and leaves the plan without their URLs, which may hold credentials.
func takeDownloads(components []*casementv1.Component) []*casementv1.Component {
	var downloads []*casementv1.Component
	for _, component := range components {
		downloads = append(downloads, proto.CloneOf(component))
		component.Url = ""
		component.Sha256Url = ""
	}
	return downloads
}

func (j *job) getComponents(ctx context.Context, components []*casementv1.Component) error {
	errs := j.download(ctx, components)
	if i := slices.IndexFunc(errs, payload.IsRejected); i >= 0 {
		return errs[i]
	}
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	// Or else all the jobs that waited for one download would log in at once.
	if err := j.work.Resume(ctx); err != nil {
		return err
	}
	j.request.Binaries = nil
	for i, component := range components {
		for _, file := range j.payload[i] {
			path := strings.TrimRight(component.GetFolder(), `\`) + `\` + file.Name
			j.request.Binaries = append(j.request.Binaries, &casementv1.Binary{Path: path, Sha256: file.SHA256, Size: file.Size})
			j.outcome.PayloadBytes += file.Size
		}
	}
	return nil
}

// askAndUpload asks the agent what it lacks and sends that, until it lacks nothing.
func (j *job) askAndUpload(verb casementv1.Verb) error {
	rebootRequired := false
	for uploads := 0; ; uploads++ {
		answer, err := j.ask(verb, j.request)
		rebootRequired = rebootRequired || answer.Result.GetRebootRequired()
		j.outcome.RebootRequired = rebootRequired
		if err != nil || len(answer.Result.GetMissing()) == 0 {
			return err
		}
		missing, ok := j.payload.pick(answer.Result.GetMissing())
		if !ok {
			return reason.AgentFailed.Errorf("%s asks for a file that is not in the plan", j.conn)
		}
		if uploads == maxUploads {
			j.cache.Recheck() // The damage may be in our own copy.
			return reason.UploadFailed.Errorf("%s arrived damaged on %s %d times", missing[0].Name, j.conn, maxUploads)
		}
		j.upload(missing)
	}
}

func (j *job) upload(files []payload.File) {
	var total int64
	var names []string
	for _, file := range files {
		total += file.Compressed().Size()
		names = append(names, file.Name)
	}
	before := j.inbox.Sent()
	report := func() {
		done := j.inbox.Sent() - before
		j.work.Progress(fmt.Sprintf("sent %.1f of %.1f MiB: %s", mebibytes(done), mebibytes(total), strings.Join(names, ", ")), done, total, "bytes")
	}
	report()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		j.inbox.Upload(files)
	}()
	for {
		select {
		case <-time.After(progressInterval):
			report()
		case <-sent:
			report()
			return
		}
	}
}

func mebibytes(n int64) float64 { return float64(n) / (1 << 20) }
