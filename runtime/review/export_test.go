package review

// NewLockWithin is NewLock with another limit.
var NewLockWithin = newLock
