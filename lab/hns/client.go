package hns

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// Client makes the calls that a process on the host would make through the DLL.
type Client struct{ HTTP *http.Client }

// State returns what the stand-in holds now.
func (c Client) State() (state State, err error) {
	response, err := c.HTTP.Get("http://" + Address + "/state")
	if err != nil {
		return state, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&state)
	return state, err
}

// DeleteNetwork deletes a network and its endpoints.
func (c Client) DeleteNetwork(name string) error {
	state, err := c.State()
	if err != nil {
		return err
	}
	return c.call("Delete", "Network", state.Network(name).ID, "")
}

// EnsureNetwork makes a persistent overlay network, unless there is one of that name.
func (c Client) EnsureNetwork(name string, subnet netip.Prefix) error {
	if state, err := c.State(); err != nil || state.Network(name).ID != "" {
		return err
	}
	const form = `{"Name": %q, "Type": "Overlay", "Ipams": [{"Subnets": [{"IpAddressPrefix": %q, "Routes": [{"NextHop": %q}]}]}]}`
	return c.call("Create", "Network", "", fmt.Sprintf(form, name, subnet, subnet.Addr().Next()))
}

// EnsureEndpoint makes a remote endpoint, unless there is one of that name.
func (c Client) EnsureEndpoint(network, name string, address netip.Addr) error {
	state, err := c.State()
	if err != nil || slices.ContainsFunc(state.Endpoints, func(e Endpoint) bool { return e.Name == name }) {
		return err
	}
	const form = `{"Name": %q, "Flags": 1, "IpConfigurations": [{"IpAddress": %q}]}`
	return c.call("Create", "Endpoint", state.Network(network).ID, fmt.Sprintf(form, name, address))
}

func (c Client) call(verb, kind, target, body string) error {
	request := strings.Join([]string{verb, kind, target, body}, "\n")
	response, err := c.HTTP.Post("http://"+Address+"/call", "text/plain", strings.NewReader(request))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if code, text, _ := strings.Cut(string(answer), "\n"); err == nil && code != "0" {
		return fmt.Errorf("HNS: %s %s: %s", verb, kind, text)
	}
	return err
}
