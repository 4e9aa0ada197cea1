package heartbeat

import "errors"

// CanPark is false because macOS cannot run a binary from an open descriptor,
// so an upgrade would strand every parked shim.
const CanPark = false

// Park is not supported.
func Park(Parking) error { return errors.ErrUnsupported }

// Resume is not supported.
func Resume([]string) ([]byte, error) { return nil, errors.ErrUnsupported }

// Watch is not supported.
func Watch([]string) error { return errors.ErrUnsupported }

// DieOnSignals does nothing: without parking, Go's own handlers are as good.
func DieOnSignals() {}
