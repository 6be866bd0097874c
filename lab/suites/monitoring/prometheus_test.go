package monitoring

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/casement-project/casement/lab/internal/child"
	"github.com/casement-project/casement/lab/labtest"
)

// prometheus is a real server that scrapes the lab and evaluates the shipped rules as they are.
type prometheus struct {
	*labtest.Env
	address string
}

// startPrometheus scrapes the services, and whatever more scrape configs say.
func startPrometheus(e *labtest.Env, more string) prometheus {
	var targets []string
	for _, r := range e.Replicas("") {
		targets = append(targets, "'"+r.HTTPAddress+"'")
	}
	config := fmt.Sprintf(`global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs:
- job_name: casement
  static_configs: [{targets: [%s]}]
%s`, absolute(e.T, alertsFile), strings.Join(targets, ", "), more)
	dir, p := e.T.TempDir(), prometheus{e, e.NewAddress() + ":19090"}
	configPath, logPath := write(e.T, "prometheus.yaml", []byte(config)), filepath.Join(dir, "log")
	process, err := child.Start(logPath, nil, tool(e.T, "prometheus"),
		"--config.file="+configPath, "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+p.address)
	e.Must(err)
	e.T.Cleanup(func() {
		process.Kill()
		if e.T.Failed() {
			e.T.Log(child.Tail(logPath, 10))
		}
	})
	return p
}

func (p prometheus) get(path string, data any) error {
	response, err := http.Get("http://" + p.address + "/api/v1/" + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer := struct {
		Error string
		Data  any
	}{Data: data}
	err = json.NewDecoder(response.Body).Decode(&answer)
	if response.StatusCode == http.StatusBadRequest {
		p.T.Fatalf("%s: %s", path, answer.Error)
	} else if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, answer.Error)
	}
	return err
}

// await waits until a query has results, or has none.
func (p prometheus) await(query string, present bool) {
	p.T.Helper()
	p.Eventually(query, func() error {
		var data struct {
			Result []struct{ Metric map[string]string }
		}
		if err := p.get("query?query="+url.QueryEscape(query), &data); err != nil {
			return err
		}
		if (len(data.Result) > 0) != present {
			return fmt.Errorf("the result is %v", data.Result)
		}
		return nil
	})
}

// awaitAlerts waits until the summaries of the alerts that fire for a host or a Machine are exactly these.
func (p prometheus) awaitAlerts(name string, want ...string) {
	p.T.Helper()
	p.Eventually(fmt.Sprintf("alerts %q", want), func() error {
		var data struct {
			Alerts []struct {
				State               string
				Labels, Annotations map[string]string
			}
		}
		if err := p.get("alerts", &data); err != nil {
			return err
		}
		var got []string
		for _, a := range data.Alerts {
			if a.State == "firing" && (a.Labels["host"] == name || a.Labels["machine"] == name) {
				got = append(got, a.Labels["severity"]+": "+a.Annotations["summary"])
			}
		}
		if strings.Join(got, "\n") != strings.Join(want, "\n") {
			return fmt.Errorf("firing: %q", got)
		}
		return nil
	})
}
