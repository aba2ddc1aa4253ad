package gate

import "context"

type passKey struct{}

type pass struct {
	gate  *Gate
	leave func()
}

// Run does work in a place, which that can give up with Again.
func (g *Gate) Run(ctx context.Context, work func(context.Context) error) error {
	leave, err := g.Enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	return work(context.WithValue(ctx, passKey{}, pass{g, leave}))
}

// Again is for work that pauses. It gives up the place that Run took, if any, and does one more piece in another.
func Again(ctx context.Context, piece func(context.Context) error) error {
	held, gated := ctx.Value(passKey{}).(pass)
	if !gated {
		return piece(ctx)
	}
	held.leave()
	return held.gate.Run(ctx, piece)
}
