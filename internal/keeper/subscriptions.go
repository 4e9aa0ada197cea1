package keeper

import (
	"slices"

	"github.com/mcpshim/mcpshim/internal/catalog"
	"github.com/mcpshim/mcpshim/internal/link"
	"github.com/mcpshim/mcpshim/internal/wire"
)

// subscription is the one upstream subscription to a resource, however many
// clients want it: servers do not count them. Shims ask for one with
// resources/subscribe in both eras.
type subscription struct {
	clients  []*client
	upstream int64
	result   wire.Value          // nil until the server has agreed
	waiting  []func(wire.Answer) // the replies owed until then
}

func (k *keeper) changeSubscription(c *client, seq uint64, m wire.Message) {
	uri, id := m.Params.Get("uri").Text(), m.ID.Clone()
	reply := func(answer wire.Answer) {
		if c.joined {
			c.Send(link.KindReply, seq, answer.To(id))
		}
	}
	if m.Method == wire.Unsubscribe {
		k.unsubscribe(c, uri)
		reply(wire.Done())
		return
	}
	s := k.subscriptions[uri]
	if s == nil {
		s = k.subscribe(uri)
	}
	if !slices.Contains(s.clients, c) {
		s.clients = append(s.clients, c)
	}
	if s.result != nil {
		reply(wire.Answer{Body: s.result})
	} else {
		s.waiting = append(s.waiting, reply)
	}
}

func (k *keeper) subscribe(uri string) *subscription {
	s := &subscription{}
	k.subscriptions[uri] = s
	if !k.start.Opening.Modern() {
		s.upstream = k.ask(wire.Subscribe, wire.Object("uri", wire.String(uri)), func(answer wire.Answer) { k.settle(uri, s, answer) })
		return s
	}
	s.upstream = k.listen(wire.Object("resourceSubscriptions", wire.Array(wire.String(uri))), func(answer wire.Answer) {
		if !answer.Failed {
			answer = wire.Failure(wire.CodeInternal, "the server ended the subscription")
		}
		k.settle(uri, s, answer)
	})
	return s
}

func (k *keeper) settle(uri string, s *subscription, answer wire.Answer) {
	if s.result = answer.Body; answer.Failed && k.subscriptions[uri] == s {
		delete(k.subscriptions, uri)
	}
	for _, reply := range s.waiting {
		reply(answer)
	}
	s.waiting = nil
}

func (k *keeper) unsubscribe(c *client, uri string) {
	s := k.subscriptions[uri]
	if s == nil {
		return
	}
	if s.clients = slices.DeleteFunc(s.clients, func(other *client) bool { return other == c }); len(s.clients) > 0 {
		return
	}
	delete(k.subscriptions, uri)
	if !k.start.Opening.Modern() {
		k.ask(wire.Unsubscribe, wire.Object("uri", wire.String(uri)), ignore)
		return
	}
	k.settle(uri, s, wire.Done())
	delete(k.open, s.upstream)
	k.server.send(wire.Notification(wire.Cancelled, wire.Object("requestId", wire.Number(s.upstream))))
}

func (k *keeper) listen(filter wire.Value, ended func(wire.Answer)) int64 {
	return k.ask(wire.Listen, k.start.Opening.BaseParams().Set(filter, "notifications"), ended)
}

// listenForChanges asks for list_changed, which 2026-07-28 sends only on request.
func (k *keeper) listenForChanges() {
	var filter wire.Value
	for kind := range catalog.Kinds {
		if k.capability(kind.Capability(), "listChanged").True() {
			filter = filter.Set(wire.Value("true"), kind.Filter())
		}
	}
	if filter != nil && k.start.Opening.Modern() {
		k.listen(filter, ignore)
	}
}

func (k *keeper) acknowledged(m wire.Message) {
	upstream := m.Meta.Get(wire.MetaSubscription).Int()
	for uri, s := range k.subscriptions {
		if s.upstream != upstream {
			continue
		}
		answer := wire.Failure(wire.CodeInvalidParams, "the server declined the subscription")
		for range m.Params.Get("notifications", "resourceSubscriptions").Items() {
			answer = wire.Done()
		}
		k.settle(uri, s, answer)
	}
}

// resourceUpdated tells the clients that subscribed to a resource, or to one that holds it.
func (k *keeper) resourceUpdated(m wire.Message) {
	updated, upstream := m.Params.Get("uri").Text(), m.Meta.Get(wire.MetaSubscription).Int()
	var concerned []*client
	for uri, s := range k.subscriptions {
		if upstream == s.upstream || upstream == 0 && wire.Covers(uri, updated) {
			concerned = append(concerned, s.clients...)
		}
	}
	if c := k.onlyUser(); c != nil && concerned == nil && len(k.subscriptions) > 0 {
		concerned = append(concerned, c)
	}
	for _, c := range k.clients {
		if slices.Contains(concerned, c) {
			k.notify(c, m.Raw)
		}
	}
}
