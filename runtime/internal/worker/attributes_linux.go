package worker

import "syscall"

// attributes has the kernel kill a worker whose parent has died, even one too busy to notice.
func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
