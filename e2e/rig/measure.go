package rig

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Scrape reads the metrics of the worker at an address.
func Scrape(ctx context.Context, address string) (model.Vector, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // It takes no proxy from the environment.
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	families, err := new(expfmt.NewTextParser(model.UTF8Validation)).TextToMetricFamilies(response.Body)
	if err != nil {
		return nil, err
	}
	return expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
}

// Median is in seconds.
func Median(times []time.Duration) float64 {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]).Seconds() / 2
}

// Spread has the median and the range, with that many decimals.
func Spread(times []time.Duration, decimals int) string {
	return fmt.Sprintf("%.*f s (%.*f–%.*f)", decimals, Median(times), decimals, slices.Min(times).Seconds(), decimals, slices.Max(times).Seconds())
}
