package launch

import (
	"os"
	"runtime"
	"slices"
)

// Seat is where a rank runs.
type Seat struct {
	Host string
	CPUs []int // those that it is bound to
}

// OwnSeat returns that of this process.
func OwnSeat() Seat {
	host, _ := os.Hostname() // without names, all ranks count as neighbours
	return Seat{host, boundCPUs()}
}

// Machine is the seats of the ranks on one host.
type Machine struct {
	Seats []Seat
	Own   int // this rank's place among them
}

// MachineOf picks a rank's machine from the seats of all ranks.
func MachineOf(seats []Seat, rank int) (m Machine) {
	for i, seat := range seats {
		if i == rank {
			m.Own = len(m.Seats)
		}
		if seat.Host == seats[rank].Host {
			m.Seats = append(m.Seats, seat)
		}
	}
	return m
}

// Threads returns this rank's fair share of the CPUs that it is bound to.
func (m Machine) Threads() int {
	_, chosen := os.LookupEnv("GOMAXPROCS")
	return m.threads(runtime.GOMAXPROCS(0), chosen)
}

// threads takes Go's own limit. One below the number of CPUs, unless the user chose it, is
// the quota of a container, and for all the ranks together.
func (m Machine) threads(limit int, chosen bool) int {
	if chosen {
		return limit
	}
	own, users, share := m.Seats[m.Own].CPUs, m.users(), 1e-9
	for _, cpu := range own {
		share += 1 / float64(users[cpu])
	}
	if limit < len(own) {
		limit /= len(m.Seats)
	}
	return max(min(int(share), limit), 1)
}

// users counts the ranks that may run on each CPU.
func (m Machine) users() map[int]int {
	users := map[int]int{}
	for _, seat := range m.Seats {
		for _, cpu := range seat.CPUs {
			users[cpu]++
		}
	}
	return users
}

// Cramped reports whether each rank is bound to one core, which may have two hardware threads,
// while half or more of the CPUs that the job may use stay idle.
func (m Machine) Cramped() (used, usable int, cramped bool) {
	used, usable = len(m.users()), usableCPUs()
	return used, usable, 2*used <= usable && !slices.ContainsFunc(m.Seats, func(s Seat) bool { return len(s.CPUs) > 2 })
}
