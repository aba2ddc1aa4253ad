// Package catalog knows each PostgreSQL major version's parameters, so that a bad one is refused before a server sees it.
// The tables are written by dump.sql.
package catalog

import (
	"bytes"
	"embed"
	"encoding/csv"
	"strconv"
	"strings"
)

//go:embed *.csv
var tables embed.FS

// Parameter is one row of pg_settings.
type Parameter struct {
	Context, Type, Unit string
	Min, Max            float64
	Choices             []string
}

// Catalog is one version's parameters, by their names in lower case.
type Catalog map[string]Parameter

// Versions lists the major versions that have a catalog.
func Versions() []string {
	files, _ := tables.ReadDir(".") // It is embedded.
	versions := make([]string, len(files))
	for i, file := range files {
		versions[i] = strings.TrimSuffix(file.Name(), ".csv")
	}
	return versions
}

// For reads a version's catalog.
func For(version string) (Catalog, error) {
	table, err := tables.ReadFile(version + ".csv")
	if err != nil {
		return nil, err
	}
	rows, err := csv.NewReader(bytes.NewReader(table)).ReadAll()
	catalog := Catalog{}
	for _, row := range rows {
		low, _ := strconv.ParseFloat(row[4], 64) // Only numbers have bounds.
		high, _ := strconv.ParseFloat(row[5], 64)
		catalog[row[0]] = Parameter{Context: row[1], Type: row[2], Unit: row[3], Min: low, Max: high, Choices: strings.Split(row[6], "|")}
	}
	return catalog, err
}

// NeedsRestart reports whether a server reads the parameter only when it starts.
// That is assumed of an extension's parameter that the catalog does not have.
func (c Catalog) NeedsRestart(name string) bool {
	parameter, known := c[name]
	return !known || parameter.Context == "postmaster"
}
