package main

import (
	"cmp"
	"log"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
)

// answer is the row of a healthy server, for each query that the worker is known to send. It is nil for any other.
func (s *servers) answer(pod *corev1.Pod, query string) []any {
	none := []string{}
	switch has := func(part string) bool { return strings.Contains(query, part) }; {
	case has("pg_stat_archiver"):
		standbys := map[string]engine.Standby{}
		for _, standby := range standbysOf(clusterOf(pod)) {
			standbys[standby] = engine.Standby{Confirms: true}
		}
		return []any{!isPrimary(pod), standbys, 0, false}
	case has("pg_read_file"):
		return []any{"4096 262144 250000 250000"}
	case has("max_connections"):
		return []any{1, 100}
	case has("pg_replication_slots"):
		return []any{none, none, none, none, (*string)(nil), false}
	case has("pg_file_settings"):
		return []any{cached[corev1.ConfigMap](s.configMaps, clusterOf(pod).Key(names.Member(pod))).Annotations[names.AnnotationConfig], ""}
	case has("pg_stat_replication"):
		return []any{true, true, 0}
	case has("pg_roles"):
		return []any{none}
	case query == "SELECT pg_is_in_recovery()":
		return []any{!isPrimary(pod)}
	}
	return nil
}

// converse speaks PostgreSQL's protocol to a client that has logged in. A statement without a result always succeeds.
// See https://www.postgresql.org/docs/current/protocol-flow.html.
func converse(wire *pgproto3.Backend, answer func(query string) []any) (err error) {
	ready := &pgproto3.ReadyForQuery{TxStatus: 'I'}
	wire.Send(&pgproto3.AuthenticationOk{})
	for name, value := range map[string]string{"client_encoding": "UTF8", "standard_conforming_strings": "on", "is_superuser": "on"} {
		wire.Send(&pgproto3.ParameterStatus{Name: name, Value: value})
	}
	wire.Send(ready)
	var (
		prepared, types = map[string]string{}, pgtype.NewMap()
		bound           result
	)
	for err = wire.Flush(); err == nil; {
		var message pgproto3.FrontendMessage
		message, err = wire.Receive()
		switch message := message.(type) {
		case *pgproto3.Parse:
			if prepared[message.Name] = message.Query; answer(message.Query) == nil {
				log.Printf("The simulated servers have no answer to: %s", message.Query)
			}
			wire.Send(&pgproto3.ParseComplete{})
		case *pgproto3.Bind:
			bound = result{answer(prepared[message.PreparedStatement]), slices.Clone(message.ResultFormatCodes)}
			wire.Send(&pgproto3.BindComplete{})
		case *pgproto3.Describe:
			if query := prepared[message.Name]; message.ObjectType == 'S' {
				bound = result{row: answer(query)}
				wire.Send(parameters(query))
			}
			wire.Send(bound.description())
		case *pgproto3.Execute:
			var row *pgproto3.DataRow
			row, err = bound.encode(types)
			wire.Send(row)
			wire.Send(&pgproto3.CommandComplete{})
		case *pgproto3.Query:
			wire.Send(&pgproto3.CommandComplete{})
			wire.Send(ready)
			err = wire.Flush()
		case *pgproto3.Sync:
			wire.Send(ready)
			err = wire.Flush()
		}
	}
	return err
}

var placeholder = regexp.MustCompile(`\$\d`)

// parameters are never read, so they all have the type that takes any value.
func parameters(query string) *pgproto3.ParameterDescription {
	distinct := slices.Compact(slices.Sorted(slices.Values(placeholder.FindAllString(query, -1))))
	return &pgproto3.ParameterDescription{ParameterOIDs: slices.Repeat([]uint32{pgtype.JSONBOID}, len(distinct))}
}

// result is one row, and the formats in which the client wants its columns.
type result struct {
	row     []any
	formats []int16
}

func (r result) column(i int) pgproto3.FieldDescription {
	column := pgproto3.FieldDescription{DataTypeOID: pgtype.JSONBOID}
	switch r.row[i].(type) {
	case bool:
		column.DataTypeOID = pgtype.BoolOID
	case int:
		column.DataTypeOID = pgtype.Int8OID
	case string, *string:
		column.DataTypeOID = pgtype.TextOID
	case []string:
		column.DataTypeOID = pgtype.TextArrayOID
	}
	if len(r.formats) > 0 {
		column.Format = r.formats[min(i, len(r.formats)-1)]
	}
	return column
}

func (r result) description() *pgproto3.RowDescription {
	description := &pgproto3.RowDescription{}
	for i := range r.row {
		description.Fields = append(description.Fields, r.column(i))
	}
	return description
}

func (r result) encode(types *pgtype.Map) (row *pgproto3.DataRow, err error) {
	row = &pgproto3.DataRow{}
	for i, value := range r.row {
		encoded, failure := types.Encode(r.column(i).DataTypeOID, r.column(i).Format, value, []byte{})
		row.Values, err = append(row.Values, encoded), cmp.Or(err, failure)
	}
	return row, err
}
