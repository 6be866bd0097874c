package bus

// UnitBlocked is the unit of a drain's progress while a PodDisruptionBudget is in the way. The event's summary then says which.
const UnitBlocked = "blocked"
