package shim

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpshim/mcpshim/internal/link"
	"github.com/mcpshim/mcpshim/internal/proc"
	"github.com/mcpshim/mcpshim/internal/wire"
	"github.com/mcpshim/mcpshim/registry"
)

const (
	// How many crashes a request sits through: of servers that never answered
	// the handshake, and of ones that did.
	startTries = 3
	crashTries = 5
	// A start that took longer than this to fail is not tried again, or the
	// host would time out before it learned the cause.
	slowFailure = 3 * time.Second
	// A server that lived this long was not in a crash loop.
	healthyLife = 30 * time.Second
)

// stepHold sends the keeper whatever it is ready for.
func (s *shim) stepHold() {
	h, session := s.Hold, &s.Session
	if h == nil || h.Leaving || !session.Roots.Settled {
		return
	}
	wantsCalls := len(s.Queue) > 0 || s.eager() || len(session.Subscribed) > 0
	if h.Ready && h.Info.Evict != "" && wantsCalls || !h.Private && session.Roots.Digest == link.UnknownRoots {
		if len(s.Open) == 0 {
			s.Dial.Evicted = h.Info.Evict
			s.leave()
		}
		return
	}
	if h.Binding == nil && session.Level != "" {
		s.keeper.Send(link.KindLevel, 0, []byte(session.Level))
	}
	if roots := &session.Roots; h.Binding == nil || h.Binding.Digest != roots.Digest {
		h.Binding = &link.Binding{Key: h.Key, Roots: roots.Answer, Digest: roots.Digest}
		if !h.Private {
			h.Binding.Key = registry.Identity{Family: session.Address.Family, Place: session.Address.Place}.SharedKey(roots.Digest)
		}
		s.keeper.Send(link.KindBind, 0, link.Encode(*h.Binding))
	}
	s.askForLists()
	if len(s.Queue) > 0 && s.callable() {
		s.dispatch()
	}
}

// leave lets go of the server at once.
func (s *shim) leave() {
	if s.Hold != nil && !s.Hold.Leaving {
		s.Hold.Leaving = true
		s.keeper.Send(link.KindLeave, 0)
	}
}

func (s *shim) readKeeper() {
	for s.Hold != nil {
		frame, ok := s.keeper.Next()
		if ok {
			s.fromKeeper(frame)
		} else if s.keeper.Ended {
			s.keeperDied()
		} else {
			return
		}
	}
}

// decoded calls use with a frame's content, unless that is damaged.
func decoded[T any](frame link.Frame, use func(T)) {
	if value, err := link.Decode[T](frame.Payload); err == nil {
		use(value)
	}
}

func (s *shim) fromKeeper(frame link.Frame) {
	switch kind := frame.Kind; {
	case kind == link.KindReply:
		s.replied(frame.Seq, frame.Payload)
	case kind == link.KindStderr:
		s.stderr.write(frame.Payload)
	case kind == link.KindGone:
		decoded(frame, s.lost)
	case kind == link.KindTree:
		decoded(frame, func(tree proc.Tree) { s.Hold.Tree = tree })
	case s.Hold.Leaving:
	case kind == link.KindMessage:
		s.fromServer(frame.Payload)
	case kind == link.KindGreeting:
		decoded(frame, s.greeted)
	case kind == link.KindInfo:
		decoded(frame, s.informed)
	case kind == link.KindListed:
		decoded(frame, s.listed)
	case kind == link.KindKept:
		s.Hold.Releasing, s.Hold.IdleSince, s.Hold.Kept = false, s.alarm.Now, string(frame.Payload)
	}
}

func (s *shim) informed(info link.Info) {
	h := s.Hold
	if !h.Ready {
		s.resubscribe()
	}
	h.Info, h.Ready, s.failure = info, true, nil
	if h.Private {
		s.Dial.Evicted = ""
	}
	if info.Observed || !s.Session.Traits.Observed {
		s.Session.Traits = info.Traits
	}
	s.recollect()
}

// fromServer passes a request or notification to the host.
func (s *shim) fromServer(raw wire.Value) {
	switch m, _ := wire.Parse(raw); {
	case m.ID != nil:
		s.LastAsk++
		s.Asks[s.LastAsk] = m.ID.Clone()
		s.stdout.SendLine(raw.Replace(m.ID, wire.Number(s.LastAsk)))
	case m.Method == wire.Cancelled:
		for ours, theirs := range s.Asks {
			if theirs.Same(m.Params.Get("requestId")) {
				delete(s.Asks, ours)
				s.stdout.SendLine(raw.Set(wire.Number(ours), "params", "requestId"))
			}
		}
	case m.Method == wire.ResourceUpdated && s.Session.Opening.Modern():
		s.resourceUpdated(m)
	default:
		s.stdout.SendLine(raw)
	}
}

// keeperDied handles a link that ended without a word. The tree is then ours to stop.
func (s *shim) keeperDied() {
	h := s.Hold
	gone := link.Gone{Cause: link.Crashed, Detail: "its keeper was killed"}
	if !h.Spawned && h.Tree.Boot == "" {
		gone.Cause = link.Moved // it was already on its way out when we dialled
	}
	for seq, r := range s.Open {
		if !r.Unsent {
			gone.Delivered = append(gone.Delivered, seq)
		}
	}
	if gone.Cause == link.Crashed {
		gone.Ending = h.Tree.Root
		s.parkAfter = s.alarm.Now.Add(predecessorWait + time.Second)
		s.sweeps.Go(func() { s.registry.Bury(h.Tree, slices.Compact([]string{h.key(), h.Key})) })
	}
	s.lost(gone)
}

// key returns the key under which the held server is on record.
func (h *hold) key() string {
	if h.Binding != nil {
		return h.Binding.Key
	}
	return h.Key
}

// lost ends the link, and decides the fate of everything that relied on it.
func (s *shim) lost(gone link.Gone) {
	h, d := s.Hold, &s.Dial
	for id := range s.Asks {
		s.stdout.SendLine(wire.Notification(wire.Cancelled, wire.Object("requestId", wire.Number(id))))
	}
	clear(s.Asks)
	crashed := gone.Cause == link.Crashed && !h.Leaving
	s.requeue(gone, crashed)
	if s.Memory.Holder == h.Info.Keeper {
		s.Memory.Why, _, _ = strings.Cut(gone.Detail, "; its last output")
	}
	d.Predecessor = gone.Ending
	switch {
	case crashed:
		s.crashed(gone.Detail)
	case gone.Cause == link.Full:
		d.Evicted = gone.Detail
	case gone.Cause == link.Stopped:
		d.Suspended = true
	case gone.Cause == link.Restarted:
		s.Record.Restarts++
		s.scheduleCheck(time.Time{})
	case gone.Cause == link.Moved && !h.Used:
		d.RetryAt = s.alarm.After(time.Millisecond)
	}
	s.keeper.Close()
	s.Hold, s.keeper, s.look = nil, link.Conn{}, look{}
}

// requeue puts open requests back, except those that may have had an effect.
func (s *shim) requeue(gone link.Gone, crashed bool) {
	waiting := s.takeQueue()
	slices.Sort(gone.Delivered)
	for _, seq := range slices.Sorted(maps.Keys(s.Open)) {
		r := s.Open[seq]
		_, delivered := slices.BinarySearch(gone.Delivered, seq)
		if crashed {
			r.Tries++
		}
		switch {
		case delivered && !wire.OnlyReads(r.Method):
			s.ran(r)
			s.fail(r, wire.Failure(wire.CodeInternal, "outcome unknown: the server ended while this request was running, and it was not sent again: "+gone.Detail))
		case r.Tries >= startTries:
			s.fail(r, wire.Failure(wire.CodeInternal, gone.Detail))
		default:
			s.Memory.Lost, r.TellsOfLoss = s.Memory.Lost || r.TellsOfLoss, false
			s.enqueue(r)
		}
	}
	clear(s.Open)
	for _, r := range waiting {
		s.enqueue(r)
	}
}

func (s *shim) crashed(detail string) {
	h, d := s.Hold, &s.Dial
	life := s.alarm.Now.Sub(h.Since)
	if h.Ready && life > healthyLife {
		d.Failures = 0
	}
	d.Failures, d.FailedAt = d.Failures+1, s.alarm.Now
	s.Record.Restarts++
	if h.Used {
		d.Tries = 0 // what it was doing has its own count
		return
	}
	d.Tries++
	probing := s.Session.Opening.Modern() && s.Session.Greeting == nil
	if probing || d.Tries >= crashTries || !h.Greeted && (max(d.Tries, d.Failures) >= startTries || life > slowFailure) {
		s.giveUp(detail)
	}
}

// giveUp tells the host why it cannot have a server.
func (s *shim) giveUp(why string) {
	s.failure = errors.New(why)
	summary, _, _ := strings.Cut(why, "\n")
	s.log.Printf("giving up: %s", summary)
	switch session := &s.Session; {
	case session.Greeting != nil:
		s.failWaiting(wire.Failure(wire.CodeInternal, why))
	case session.Opening.Modern():
		// This sends the host on to initialize, which may be all that the server knows.
		s.handshakeFailed(wire.Failure(wire.CodeNoMethod, why))
		s.Dial.Failures = 0
	default:
		s.handshakeFailed(wire.Failure(wire.CodeInternal, why))
	}
}
