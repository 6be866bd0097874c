package v1alpha1

// Labels by which a Machine, through its MachineSet's template, picks its pool and site.
const (
	MachineLabelPool = "casement.dev/pool"
	MachineLabelSite = "casement.dev/site"
)

// MachineSetMaxUnhealthy, an annotation on a MachineSet, lets its Machines be replaced with no confirmation. It is how many
// may be unhealthy when one is replaced: a number or a percentage. 0 replaces none. Without it, confirmed ones go one at a time.
const MachineSetMaxUnhealthy = "casement.dev/max-unhealthy"

// ActionConfirmReplacement lets a Machine that has served be deleted, if it accepts only an SSH key that is gone.
// It is taken off when that key is back.
const ActionConfirmReplacement Action = "casement.dev/confirm-replacement"

// What the watcher writes on a Machine's WindowsHost.
const (
	// AnnotationMachine is the Machine's name, and AnnotationMachineUID tells it from a later one of that name.
	AnnotationMachine    = "casement.dev/machine"
	AnnotationMachineUID = "casement.dev/machine-uid"
	// AnnotationMachineKey is the fingerprint of the SSH key of the time when the Machine got its address.
	AnnotationMachineKey = "casement.dev/machine-key"
)

// AnnotationServingNames lists, with commas between, more names and addresses that a host's kubelet may have
// in its serving certificate. The watcher keeps it on a Machine's host; on any other an administrator may set it.
const AnnotationServingNames = "casement.dev/serving-names"

// ActionStartMigration lets a host be taken over from WMCO. It waits until WMCO is stopped.
const ActionStartMigration Action = "casement.dev/start-migration"

// ActionFinishMigration deletes WMCO's files from a host that has been moved over. On any other it is taken off, and does nothing.
const ActionFinishMigration Action = "casement.dev/finish-migration"

// ActionRevertMigration gives a host back to WMCO. It waits until WMCO runs, and until a moved host's Node is drained.
const ActionRevertMigration Action = "casement.dev/revert-migration"

// Migration is how far a host has come from WMCO. It is empty for a host that has nothing of WMCO's.
type Migration string

// The stages of a migration.
const (
	// MigrationPending hosts are as WMCO left them.
	MigrationPending Migration = "Pending"
	// MigrationSecured hosts run WMCO's services, which the agent starts after a boot.
	MigrationSecured Migration = "Secured"
	// MigrationMoved hosts run Casement's services, and still have WMCO's files.
	MigrationMoved Migration = "Moved"
)

// The verbs of a migration.
const (
	VerbSecure Verb = "Secure"
	VerbFinish Verb = "Finish"
	VerbRevert Verb = "Revert"
)

// RunsWMCO reports whether the host has yet to be moved over.
func (f *Facts) RunsWMCO() bool {
	return f.Migration == MigrationPending || f.Migration == MigrationSecured
}
