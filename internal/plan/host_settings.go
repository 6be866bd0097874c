package plan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/casement-project/casement/api/v1alpha1"
	casementv1 "github.com/casement-project/casement/proto/casement/v1"
)

// HostSettings are a pool's own files and registry values, either those of its revision or the live ones.
// They are sorted, so that their order in the pool rolls nothing.
type HostSettings struct {
	Files          []HostFile      `json:"files,omitempty"`
	RegistryValues []RegistryValue `json:"registryValues,omitempty"`
}

// hostPart is one half of spec.host's files and registry values.
type hostPart struct {
	HostSettings
	contents FileContents
	// salt is from the Secrets that the files are from.
	salt string
}

// newHostPart leaves out what is not valid, which validateHostSettings reports.
func newHostPart(host v1alpha1.HostSettings, sources FileSources, live bool) hostPart {
	var p hostPart
	for _, given := range host.Files {
		if given.Live == live {
			p.addFile(given, sources[given.Path])
		}
	}
	for _, given := range host.RegistryValues {
		if value, err := parseRegistryValue(given); err == nil && given.Live == live {
			p.RegistryValues = append(p.RegistryValues, value)
		}
	}
	slices.SortFunc(p.Files, func(a, b HostFile) int { return strings.Compare(a.Path, b.Path) })
	slices.SortFunc(p.RegistryValues, func(a, b RegistryValue) int { return strings.Compare(a.String(), b.String()) })
	return p
}

// SetHostSettings takes the files, registry values, features and scripts that belong in a revision.
func (in *Inputs) SetHostSettings(host v1alpha1.HostSettings, sources FileSources) {
	p := newHostPart(host, sources, false)
	in.Host.Files, in.Host.RegistryValues = nil, nil
	in.Host.Features = poolFeatures(host.Features)
	in.HostSettings = p.HostSettings
	in.contents = p.contents
	in.salt += p.salt
	in.setScripts(host.Scripts)
}

// poolFeatures keeps their order, in which they are enabled.
func poolFeatures(given []string) (features []string) {
	for _, name := range given {
		if !strings.EqualFold(name, containersFeature) && !containsFold(features, name) {
			features = append(features, name)
		}
	}
	return features
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// AddsFeature reports whether the revision has a feature of the pool's that another lacks. Either may be nil.
func (r *Revision) AddsFeature(to *Revision) bool {
	return r != nil && slices.ContainsFunc(r.PoolFeatures, func(name string) bool { return to == nil || !containsFold(to.PoolFeatures, name) })
}

func addHostSettings(r *Revision, in Inputs, dirs layout) error {
	r.PoolFeatures = in.Host.Features
	r.Scripts = in.Scripts
	r.HostSettings = in.HostSettings
	r.HostSettings.Files, r.Components = withDownloads(in.HostSettings.Files, r.Components, dirs.bin)
	return nil
}

// addHostSettings stages downloads on C:, since hosts on different revisions may have different data roots.
func (l *Live) addHostSettings(host v1alpha1.HostSettings, sources FileSources) (salt string) {
	p := newHostPart(host, sources, true)
	l.HostSettings, l.contents = p.HostSettings, p.contents
	l.HostSettings.Files, l.Components = withDownloads(p.Files, nil, layoutFor("").bin)
	upcoming := newHostPart(host, nil, false)
	for _, f := range upcoming.Files {
		l.Upcoming.Files = append(l.Upcoming.Files, HostFile{Path: f.Path})
	}
	for _, v := range upcoming.RegistryValues {
		l.Upcoming.RegistryValues = append(l.Upcoming.RegistryValues, RegistryValue{Key: v.Key, Name: v.Name})
	}
	return p.salt
}

// render returns nil if there are no settings.
func (s HostSettings) render(contents FileContents) *casementv1.HostSettings {
	if len(s.Files)+len(s.RegistryValues) == 0 {
		return nil
	}
	rendered := &casementv1.HostSettings{}
	for _, f := range s.Files {
		file := &casementv1.HostFile{Path: f.Path, Sha256: f.SHA256, Source: f.Source, Secret: f.Secret}
		if f.URL == "" {
			file.Content = contents[f.SHA256]
		}
		rendered.Files = append(rendered.Files, file)
	}
	for _, v := range s.RegistryValues {
		rendered.RegistryValues = append(rendered.RegistryValues,
			&casementv1.RegistryValue{Key: v.Key, Name: v.Name, Type: registryTypes[v.Type], Data: v.data()})
	}
	return rendered
}

// dropOverriddenContents keeps a file that has become live from being sent twice, which may not fit in a message.
func dropOverriddenContents(ofRevision *casementv1.HostSettings, live HostSettings) {
	for _, file := range ofRevision.GetFiles() {
		if slices.ContainsFunc(live.Files, func(f HostFile) bool { return strings.EqualFold(f.Path, file.GetPath()) }) {
			file.Content = nil
		}
	}
}

// addPages has a page for each file and value, so that one that becomes live shows only that.
func (s HostSettings) addPages(pages map[string]page, contents FileContents, heading string) {
	for _, f := range s.Files {
		pages["file "+f.Path] = f.page(contents, heading)
	}
	for _, v := range s.RegistryValues {
		text := heading + lines("type", string(v.Type)) + lines("value", v.Value) + lines("value", v.Values...)
		pages["registry "+v.String()] = newPage(text)
	}
}

var featureName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,199}$`)

// validateHostSettings finds the faults that need neither the cluster nor the files' sources.
func validateHostSettings(host v1alpha1.HostSettings) error {
	errs := []error{validateHostFiles(host), validateRegistryValues(host.RegistryValues), CheckFileSizes(host, nil)}
	errs = append(errs, validateScripts(host.Scripts))
	for i, name := range host.Features {
		if !featureName.MatchString(name) {
			errs = append(errs, fmt.Errorf("spec.host.features[%d]: %q is not one feature's name as `dism /Online /Get-Features` lists it, "+
				"such as Microsoft-Hyper-V", i, name))
		}
	}
	return errors.Join(errs...)
}

// CheckHostSettings refuses the files and registry values that would fight the revision's own, and a plan too big to send.
func (r *Revision) CheckHostSettings(host v1alpha1.HostSettings, live *Live) error {
	var errs []error
	own := r.ownPaths()
	for i, f := range host.Files {
		if err := checkNotOwn(cleanPath(f.Path), own); err != nil {
			errs = append(errs, fmt.Errorf("spec.host.files[%d]: %w", i, err))
		}
	}
	for i, given := range host.RegistryValues {
		key, _ := parseRegistryKey(given.Key)
		if slices.ContainsFunc(r.Services, func(s Service) bool { return within(key, servicesKey+`\`+s.Name) }) {
			errs = append(errs, fmt.Errorf("spec.host.registryValues[%d]: %w", i, errOwnKey(key)))
		}
	}
	return errors.Join(append(errs, checkPlanSize(live.size()+r.Contents.size()))...)
}

func checkPlanSize(size int) error {
	if size > maxLive {
		return fmt.Errorf("mirrors, CAs and spec.host take %d KiB; the limit is %d KiB: give a large file by url", size>>10, maxLive>>10)
	}
	return nil
}
