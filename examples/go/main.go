// Writes three documents to the collection birds-go, and searches them.
package main

//go:generate ./generate

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	pb "example.com/birds/build/fieldstone/v1"
)

const (
	collection = "birds-go"
	timeout    = 10 * time.Second
)

var birds = []string{
	`{"id": "heron", "title": "Grey heron", "body": "Stands still in shallow water, hunting fish."}`,
	`{"id": "osprey", "title": "Osprey, the fish hawk", "body": "Dives feet first."}`,
	`{"id": "swift", "title": "Common swift", "body": "Eats and sleeps on the wing."}`,
}

// apiKey goes with every call, and never without TLS.
type apiKey string

func (key apiKey) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(key)}, nil
}

func (apiKey) RequireTransportSecurity() bool { return true }

func upsert(documents pb.DocumentServiceClient) error {
	// The request id makes it safe to send this request again.
	request := &pb.UpsertDocumentsRequest{
		Collection:          collection,
		RequestId:           uuid.NewString(),
		WaitUntilSearchable: true,
	}
	for _, bird := range birds {
		request.Documents = append(request.Documents, &pb.Document{Content: &pb.Document_Json{Json: bird}})
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	response, err := documents.UpsertDocuments(ctx, request)
	if err != nil {
		return err
	}
	for _, result := range response.Results {
		if result.Error != nil {
			return fmt.Errorf("%s was refused: %s", result.Id, result.Error.Message)
		}
	}
	return nil
}

func search(searcher pb.SearchServiceClient, query string) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	response, err := searcher.Search(ctx, &pb.SearchRequest{
		Collection: collection,
		Query:      query,
		View:       pb.DocumentView_DOCUMENT_VIEW_FIELDS,
	})
	if err != nil {
		return err
	}
	for _, hit := range response.Hits {
		title := hit.GetDocument().GetFields().AsMap()["title"]
		fmt.Printf("%.3f %s: %v\n", hit.Score, hit.Id, title)
	}
	return nil
}

func run(address, caFile, key, query string) error {
	tls, err := credentials.NewClientTLSFromFile(caFile, "")
	if err != nil {
		return err
	}
	connection, err := grpc.NewClient(address,
		grpc.WithTransportCredentials(tls), grpc.WithPerRPCCredentials(apiKey(key)))
	if err != nil {
		return err
	}
	defer connection.Close()
	if err := upsert(pb.NewDocumentServiceClient(connection)); err != nil {
		return err
	}
	return search(pb.NewSearchServiceClient(connection), query)
}

func main() {
	log.SetFlags(0)
	key := os.Getenv("FIELDSTONE_API_KEY")
	if len(os.Args) != 4 || key == "" {
		log.Fatal("usage: FIELDSTONE_API_KEY=KEY run HOST:PORT CA_FILE QUERY")
	}
	if err := run(os.Args[1], os.Args[2], key, os.Args[3]); err != nil {
		log.Fatal(err)
	}
}
