// Package bus is how the services talk over NATS: subjects, streams, events and the worker loop.
package bus

import (
	"strings"
)

// Streams.
const (
	JobsStream   = "CASEMENT_JOBS"
	EventsStream = "CASEMENT_EVENTS"
)

// User is a NATS user. It is also the sender in the subjects that it may publish to.
type User string

// The users, apart from each site's configurator.
const (
	Watcher  User = "watcher"
	Drainer  User = "drainer"
	Approver User = "csr-approver"
	Reader   User = "reader"
)

const configuratorPrefix = "configurator-"

// Configurator is the user of a site's configurators.
func Configurator(site string) User { return User(configuratorPrefix + site) }

// Site returns the site of a configurator's user.
func (u User) Site() (string, bool) { return strings.CutPrefix(string(u), configuratorPrefix) }

// Inbox is the prefix of the only replies that the user may read.
// The reader keeps the usual one, so that the nats CLI needs no extra flag.
func (u User) Inbox() string {
	if u == Reader {
		return "_INBOX"
	}
	return "_INBOX_" + string(u)
}

// Jobs is the subject of a worker's queue. Its consumer has the user's name.
func (u User) Jobs() string {
	if site, ok := u.Site(); ok {
		return "casement.jobs.configurator." + site
	}
	return "casement.jobs." + string(u)
}

// Method is a request that the watcher answers.
type Method string

// The methods.
const (
	Claim  Method = "claim"
	Renew  Method = "renew"
	Report Method = "report"
	// Authorize keeps the subject that NATS permissions name.
	Authorize Method = "vouch"
)

// Leader stands for whichever watcher replica leads.
const Leader = "leader"

// RPCSubject is where a user calls a method of one watcher replica. An empty replica is the leader.
func RPCSubject(method Method, from User, replica string) string {
	if replica == "" {
		replica = Leader
	}
	return "casement.rpc." + string(method) + "." + string(from) + "." + replica
}

// HostToken spells a WindowsHost's name as one subject token. Names hold no underscore, so no two share one.
func HostToken(host string) string { return strings.ReplaceAll(host, ".", "_") }

// PoolToken takes the host's place in an event about a pool. No host's name starts with a dot.
func PoolToken(pool string) string { return "_pool_" + HostToken(pool) }

// ClusterToken takes the host's place in an event about neither.
const ClusterToken = "_cluster"

// EventSubject builds an event's subject or, with "*" for any part, a filter.
func EventSubject(token string, sender User, eventType string) string {
	return "casement.events." + token + "." + string(sender) + "." + eventType
}
