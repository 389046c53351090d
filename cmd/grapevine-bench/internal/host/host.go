// Package host describes the machine and what processes use of it. The
// figures come from /proc, so only Linux has them.
package host

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// Measurable reports whether Measure works on this system.
const Measurable = runtime.GOOS == "linux"

// tick is the unit of times in /proc, whatever the kernel's own tick is.
const tick = 10 * time.Millisecond

// Usage is what a set of processes uses.
type Usage struct {
	// CPU is the user and system time since they started.
	CPU time.Duration
	// Resident is in bytes.
	Resident int64
}

// Measure adds up the usage of the processes.
func Measure(pids ...int) (Usage, error) {
	var sum Usage
	for _, pid := range pids {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if err != nil {
			return Usage{}, fmt.Errorf("measuring process %d: %w", pid, err)
		}
		// proc(5) counts fields from 1, and the second may hold spaces.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		field := func(number int) int64 {
			value, _ := strconv.ParseInt(fields[number-3], 10, 64)
			return value
		}
		sum.CPU += time.Duration(field(14)+field(15)) * tick
		sum.Resident += field(24) * int64(os.Getpagesize())
	}
	return sum, nil
}

// PeakResident returns the most resident bytes that a running process has had.
func PeakResident(pid int) (int64, error) {
	peak := lookUpBytes(fmt.Sprintf("/proc/%d/status", pid), "VmHWM")
	if peak == 0 {
		return 0, fmt.Errorf("process %d has ended", pid)
	}
	return peak, nil
}

// OpenDescriptors returns how many files and sockets a process has open.
func OpenDescriptors(pid int) (int, error) {
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	return len(entries), err
}

// Machine is the hardware and system under the generator. What is not known
// is empty.
type Machine struct {
	CPU         string `json:"cpu,omitempty"`
	Cores       int    `json:"cores"`
	MemoryBytes int64  `json:"memory_bytes,omitempty"`
	Platform    string `json:"platform"`
	Kernel      string `json:"kernel,omitempty"`
}

// Describe returns this machine.
func Describe() Machine {
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	return Machine{
		CPU:         lookUp("/proc/cpuinfo", "model name"),
		Cores:       runtime.NumCPU(),
		MemoryBytes: lookUpBytes("/proc/meminfo", "MemTotal"),
		Platform:    runtime.GOOS + "/" + runtime.GOARCH,
		Kernel:      strings.TrimSpace(string(kernel)),
	}
}

// lookUpBytes is lookUp for a value in kB. It returns zero if there is none.
func lookUpBytes(path, key string) int64 {
	kibibytes, _ := strconv.ParseInt(strings.TrimSuffix(lookUp(path, key), " kB"), 10, 64)
	return kibibytes << 10
}

// lookUp returns the first value under key in a file of "key: value" lines.
func lookUp(path, key string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
