package wine

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/casement-project/casement/lab/hns"
)

// HNS returns a client of the stand-in that Config.HNS installs.
func (h *Host) HNS() hns.Client { return hns.Client{HTTP: h.control} }

// installHNS gives the template's hns.dll the names that binaries load.
func (h *Host) installHNS() error {
	if h.config.HNS == "" {
		return nil
	}
	system32 := filepath.Join(h.Root(), "windows/system32")
	dll := filepath.Join(system32, "hns.dll")
	var errs []error
	for name, source := range map[string]string{"hns.exe": h.config.HNS, "vmcompute.dll": dll, "computenetwork.dll": dll} {
		_ = os.Remove(filepath.Join(system32, name)) // A clone has them already.
		errs = append(errs, linkOrCopy(source, filepath.Join(system32, name)))
	}
	return errors.Join(errs...)
}

// startHNS runs the stand-in until the host is powered off. As on Windows, other services may start before it answers.
func (h *Host) startHNS(ctx context.Context, log *os.File) error {
	if h.config.HNS == "" {
		return nil
	}
	cmd, err := h.start(context.WithoutCancel(ctx), log, "wine", "hns.exe")
	if err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return retry(ctx, func() error {
		_, err := h.HNS().State()
		return err
	})
}
