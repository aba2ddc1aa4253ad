package activities

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/holdfast-db/holdfast/internal/fault"
)

func TestOnlyWhatTryingAgainCannotCureIsFinal(t *testing.T) {
	const retried = ""
	pods, cause := schema.GroupResource{Resource: "pods"}, errors.New("the cause")
	for name, c := range map[string]struct {
		err  error
		want string
	}{
		"marked final":         {fault.Final("no such class"), ErrorFinal},
		"field errors":         {fault.Invalid(field.ErrorList{field.Required(field.NewPath("spec"), "")}), ErrorFinal},
		"invalid":              {apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "db", nil), ErrorFinal},
		"forbidden":            {apierrors.NewForbidden(pods, "db", cause), ErrorFinal},
		"a bad request":        {apierrors.NewBadRequest("no"), ErrorFinal},
		"superseded":           {fault.ErrSuperseded, ErrorSuperseded},
		"superseded and final": {fault.Final("%w", fault.ErrSuperseded), ErrorSuperseded},
		"the resource is gone": {gone(apierrors.NewNotFound(pods, "db")), ErrorSuperseded},
		"another is not found": {apierrors.NewNotFound(pods, "db"), retried},
		"a conflict":           {gone(apierrors.NewConflict(pods, "db", cause)), retried},
		"too many requests":    {apierrors.NewTooManyRequests("slow down", 1), retried},
		"unauthorized":         {apierrors.NewUnauthorized("expired"), retried},
		"a server error":       {apierrors.NewInternalError(cause), retried},
		"a check's timeout":    {context.DeadlineExceeded, retried},
		"anything else":        {cause, retried},
	} {
		t.Run(name, func(t *testing.T) {
			wrapped := fmt.Errorf("apply: %w", c.err)
			var failure *temporal.ApplicationError
			require.ErrorAs(t, classify(t.Context(), wrapped), &failure)
			require.Equal(t, c.want, failure.Type())
			require.Equal(t, c.want != retried, failure.NonRetryable())
			require.Equal(t, c.want != retried, failure.Category() == temporal.ApplicationErrorCategoryBenign)
			require.Equal(t, wrapped.Error(), failure.Message())
		})
	}
}

func TestCancelHidesTheErrorThatItCausedButNotASuccess(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, classify(ctx, fault.Final("the bucket cannot be reached")), context.Canceled)
	require.NoError(t, classify(ctx, nil))
}
