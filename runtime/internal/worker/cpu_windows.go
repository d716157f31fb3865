package worker

import (
	"time"

	"golang.org/x/sys/windows"
)

// cpuTime returns the CPU time that this process has used.
func cpuTime() time.Duration {
	const tick = 100 * time.Nanosecond
	var created, exited, kernel, user windows.Filetime
	// It fails only on wrong arguments.
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user)
	high := time.Duration(kernel.HighDateTime) + time.Duration(user.HighDateTime)
	low := time.Duration(kernel.LowDateTime) + time.Duration(user.LowDateTime)
	return (high<<32 + low) * tick
}
