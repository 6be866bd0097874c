// Package webhook calls the webhooks that hosts' statuses say they wait for. It keeps nothing that a new leader would miss:
// that one calls again, with the same ID.
package webhook

import (
	"context"
	"sync"
	"time"

	"github.com/casement-project/casement/api/v1alpha1"
	"github.com/casement-project/casement/internal/plan"
	"github.com/casement-project/casement/services/watcher/internal/hostview"
	"github.com/casement-project/casement/services/watcher/internal/pools"
)

// Body is the JSON that a webhook gets.
type Body struct {
	ID     string `json:"id"`
	Host   string `json:"host"`
	Node   string `json:"node"`
	NodeIP string `json:"nodeIP"`
	Pool   string `json:"pool"`
	Task   string `json:"task"`
	Hook   string `json:"hook"`
	// Event is beforeDrain or beforeRelease.
	Event    string `json:"event"`
	Revision string `json:"revision,omitempty"`
}

// Call is one run of a webhook. The zero value is none.
type Call struct {
	URL   string
	Login plan.WebhookLogin
	Body  Body
}

// For returns the call that a host's stored status asks for. h may be nil.
func For(h *v1alpha1.WindowsHost, targets map[string]*pools.Target) Call {
	if h == nil {
		return Call{}
	}
	s, target := &h.Status, pools.Of(targets, h)
	hook := target.CurrentHook(s)
	if hook == nil || hook.Webhook == nil {
		return Call{}
	}
	_, event := target.Pool.Spec.Hooks.At(s.Task.Step)
	return Call{URL: hook.Webhook.URL, Login: hook.Login, Body: Body{
		ID: s.CurrentHook().ID, Host: h.Name, Node: s.NodeName, NodeIP: s.NodeIP, Pool: target.Pool.Name,
		Task: string(s.Task.Kind), Hook: hook.Name, Event: event, Revision: s.Task.Revision,
	}}
}

// Caller has at most one call under way for each host.
type Caller struct {
	ctx      context.Context
	answered func(host string)

	mu   sync.Mutex
	runs map[string]*run
}

type run struct {
	call   Call
	stop   context.CancelFunc
	answer hostview.WebhookAnswer
}

// NewCaller makes calls until ctx ends. answered is told of each answer that differs from the last.
func NewCaller(ctx context.Context, answered func(host string)) *Caller {
	return &Caller{ctx: ctx, answered: answered, runs: map[string]*run{}}
}

// Want repeats the call until it has a final answer, and ends any other of the host's. It does not wait.
func (c *Caller) Want(host string, call Call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := c.runs[host]; last != nil {
		if last.call == call {
			return
		}
		last.stop()
		delete(c.runs, host)
	}
	if call == (Call{}) {
		return
	}
	ctx, stop := context.WithCancel(c.ctx)
	r := &run{call: call, stop: stop}
	c.runs[host] = r
	go c.repeat(ctx, host, r)
}

// Answer is the last one to the host's call.
func (c *Caller) Answer(host string) hostview.WebhookAnswer {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.runs[host]; r != nil {
		return r.answer
	}
	return hostview.WebhookAnswer{}
}

func (c *Caller) repeat(ctx context.Context, host string, r *run) {
	for {
		answer, pause := post(ctx, r.call)
		if ctx.Err() != nil {
			return
		}
		c.mu.Lock()
		news := answer != r.answer
		r.answer = answer
		c.mu.Unlock()
		if news {
			c.answered(host)
		}
		if answer.Passed || answer.Refused {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
