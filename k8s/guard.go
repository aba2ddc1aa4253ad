package k8s

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Guarded is a client that neither reads nor writes an object, but for its status, unless guard returns nil just before.
func (c *Client) Guarded(guard func(context.Context) error) *Client {
	return c.Through(guarded{WithWatch: c.WithWatch, guard: guard})
}

type guarded struct {
	client.WithWatch
	guard func(context.Context) error
}

func (g guarded) unlessRefused(ctx context.Context, request func() error) error {
	if err := g.guard(ctx); err != nil {
		return err
	}
	return request()
}

func (g guarded) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	return g.unlessRefused(ctx, func() error { return g.WithWatch.Get(ctx, key, into, options...) })
}

func (g guarded) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	return g.unlessRefused(ctx, func() error { return g.WithWatch.List(ctx, into, options...) })
}

func (g guarded) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	return g.unlessRefused(ctx, func() error { return g.WithWatch.Create(ctx, object, options...) })
}

func (g guarded) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	return g.unlessRefused(ctx, func() error { return g.WithWatch.Update(ctx, object, options...) })
}

func (g guarded) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return g.unlessRefused(ctx, func() error { return g.WithWatch.Patch(ctx, object, patch, options...) })
}

func (g guarded) Apply(ctx context.Context, object runtime.ApplyConfiguration, options ...client.ApplyOption) error {
	return g.unlessRefused(ctx, func() error { return g.WithWatch.Apply(ctx, object, options...) })
}

func (g guarded) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return g.unlessRefused(ctx, func() error { return g.WithWatch.Delete(ctx, object, options...) })
}
