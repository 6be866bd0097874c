package simhost

import (
	"context"
	"fmt"
	"net"
)

type naming struct{ *view }

func (n naming) Rename(hostname string) error {
	return n.update("hostname", hostname, func() error { n.m.nextHostname = hostname; return nil })
}

func (n naming) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	if dial := n.m.Settings().Dial; dial != nil {
		return dial(ctx, address)
	}
	return nil, fmt.Errorf("dial tcp %s: no route to host", address)
}
