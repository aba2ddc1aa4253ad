package access

import (
	"context"
	"fmt"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

func (p *pass) putDatabase(ctx context.Context, database *v1alpha1.Database) (Outcome, error) {
	if err := p.connect(ctx); err != nil {
		return Outcome{}, err
	}
	roles, err := p.admin.PutDatabase(ctx, p.claim(ctx, database.Spec.Adopt), database.NameOnServer(), database.Spec)
	if err != nil {
		return Outcome{}, err
	}
	database.Status.Roles, database.Status.Epoch = roles, p.epoch()
	return Outcome{v1alpha1.ReasonReady, fmt.Sprintf("Database %q exists on %s.", database.NameOnServer(), database.Server())}, p.digest(ctx)
}
