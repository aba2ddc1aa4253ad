package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/go-analyze/charts"
)

// draw writes a bar for each operation that takes longer than Holdfast may always take.
func draw(file string, all []split) error {
	var (
		labels []string
		values = make([][]float64, 3)
	)
	for _, s := range slices.SortedStableFunc(slices.Values(all), func(a, b split) int { return cmp.Compare(a.total, b.total) }) {
		if s.total > 1 && !slices.Contains(labels, s.name) && !slices.ContainsFunc(all, s.stoodForBy) {
			labels = append(labels, s.name)
			for i, seconds := range []float64{s.own(), s.either, s.platform} {
				values[i] = append(values[i], seconds)
			}
		}
	}
	option := charts.NewBarChartOptionWithData(values)
	option.Horizontal, option.StackSeries, option.CategoryAxis.Labels, option.CategoryAxis.LabelCount = true, new(true), labels, len(labels)
	option.Legend.SeriesNames = []string{"Holdfast", "Either", "Kubernetes and the database"}
	option.Theme = option.Theme.WithSeriesColors([]charts.Color{charts.ColorFromHex("#c2410c"), charts.ColorFromHex("#fdba74"), charts.ColorFromHex("#94a3b8")})
	option.ValueAxis[0].Min, option.ValueAxis[0].Unit = new(0.0), 5
	option.ValueFormatter = func(seconds float64) string { return fmt.Sprintf("%.0f s", seconds) }
	painter := charts.NewPainter(charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: 860, Height: 100 + 22*len(labels)})
	if err := painter.BarChart(option); err != nil {
		return err
	}
	drawing, err := painter.Bytes()
	if err != nil {
		return err
	}
	// The labels are placed for Roboto, which few have. These are as narrow.
	return os.WriteFile(file, bytes.ReplaceAll(drawing, []byte(",sans-serif"), []byte(",Arial,'Liberation Sans',sans-serif")), 0o644)
}

// stoodForBy prefers the CLI's time of an operation that has several.
func (s split) stoodForBy(other split) bool {
	return other.name == s.name && other.via == viaCLI && s.via != viaCLI
}
