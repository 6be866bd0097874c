package configurator

import (
	"cmp"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/casement-project/casement/api/v1alpha1/reason"
	"github.com/casement-project/casement/internal/hostfile"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// succeeded takes a reason's place in labels when nothing failed.
const succeeded = "Succeeded"

type metrics struct {
	jobs          *prometheus.CounterVec
	durations     *prometheus.HistogramVec
	sentBytes     prometheus.Counter
	commands      prometheus.Counter
	busy          prometheus.Gauge
	downloads     *prometheus.CounterVec
	downloadBytes prometheus.Counter
	rotations     *prometheus.CounterVec
}

func newMetrics(registry prometheus.Registerer, workers int) (*metrics, error) {
	const prefix = "casement_configurator_"
	counter := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: prefix + name, Help: help}
	}
	m := &metrics{
		jobs: prometheus.NewCounterVec(counter("jobs_total", "Jobs that ended, by verb and by reason or Succeeded."), []string{"verb", "reason"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    prefix + "job_duration_seconds",
			Help:    "Time from a job's claim to its outcome.",
			Buckets: []float64{0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180, 600, 1800},
		}, []string{"verb"}),
		sentBytes:     prometheus.NewCounter(counter("sent_bytes_total", "Bytes of files sent to hosts.")),
		commands:      prometheus.NewCounter(counter("commands_total", "SSH commands run on hosts.")),
		busy:          prometheus.NewGauge(prometheus.GaugeOpts{Name: prefix + "busy_workers", Help: "Jobs that hold a worker."}),
		downloads:     prometheus.NewCounterVec(counter("downloads_total", "Downloads of payload components, by reason or Succeeded."), []string{"reason"}),
		downloadBytes: prometheus.NewCounter(counter("downloaded_bytes_total", "Bytes of payload downloaded.")),
		rotations:     prometheus.NewCounterVec(counter("key_rotations_total", "Attempts to retire a host's previous SSH key, by reason or Succeeded."), []string{"reason"}),
	}
	capacity := prometheus.NewGauge(prometheus.GaugeOpts{Name: prefix + "workers", Help: "Jobs that can run at once."})
	capacity.Set(float64(workers))
	// These exist from the start, so that a dashboard shows zero and a rate sees the first one.
	m.downloads.WithLabelValues(succeeded)
	m.rotations.WithLabelValues(succeeded)
	for _, c := range []prometheus.Collector{m.jobs, m.durations, m.sentBytes, m.commands, m.busy, m.downloads, m.downloadBytes, m.rotations, capacity} {
		if err := registry.Register(c); err != nil {
			return nil, fmt.Errorf("register metrics: %w", err)
		}
	}
	return m, nil
}

// job times a job until the function that it returns is called.
func (m *metrics) job(verb casementv1.Verb) func(*casementv1.Outcome) {
	word, began := "unknown", time.Now()
	if _, known := commandLimits[verb]; known {
		word = hostfile.Word(verb)
	}
	return func(outcome *casementv1.Outcome) {
		m.jobs.WithLabelValues(word, cmp.Or(outcome.GetFailure().GetReason(), succeeded)).Inc()
		m.durations.WithLabelValues(word).Observe(time.Since(began).Seconds())
		m.sentBytes.Add(float64(outcome.GetBytesSent()))
	}
}

func (m *metrics) downloaded(bytes int64, err error) {
	m.downloadBytes.Add(float64(bytes))
	m.downloads.WithLabelValues(reasonLabel(reason.Of(err, reason.PayloadUnavailable), err)).Inc()
}

func (m *metrics) rotated(err error) {
	m.rotations.WithLabelValues(reasonLabel(reason.KeyRotationFailed, err)).Inc()
}

func reasonLabel(code reason.Code, err error) string {
	if err == nil {
		return succeeded
	}
	return string(code)
}
