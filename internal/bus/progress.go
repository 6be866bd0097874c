package bus

// UnitBlocked is the unit of a job's progress while a PodDisruptionBudget or a slow download is in the way.
// The event's summary then says which.
const UnitBlocked = "blocked"
