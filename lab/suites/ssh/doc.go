// Package ssh tests the configurator against the lab's SSH server and the real agent on a simulated machine.
// Jobs reach it through NATS, from a stand-in for the watcher. Tests that start with a field failure's id cover that failure.
package ssh
