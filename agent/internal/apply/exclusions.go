package apply

// ExclusionList is the paths that Defender does not scan.
func (a *Applier) ExclusionList() SharedList {
	return SharedList{
		machine: a.Machine, set: a.Exclusions, journal: &a.State.Journal.Exclusions,
		describe: func(path string) string { return "the Defender exclusion " + path },
	}
}
