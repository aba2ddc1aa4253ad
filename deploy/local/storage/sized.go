package main

import (
	"context"
	"fmt"
	"os/exec"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// sizedClass has volumes that fill up: each is a tmpfs.
const sizedClass = "sized"

var largest = resource.MustParse("8Gi")

// checkSize says why a claim cannot have what it asks for.
func checkSize(claim *corev1.PersistentVolumeClaim) error {
	if size := claim.Spec.Resources.Requests.Storage(); *claim.Spec.StorageClassName == sizedClass && size.Cmp(largest) > 0 {
		return fmt.Errorf("storage class %q cannot give %s: its largest volume is %s", sizedClass, size, &largest)
	}
	return nil
}

// enforceSize mounts a sized claim's tmpfs, or resizes it.
func enforceSize(ctx context.Context, claim *corev1.PersistentVolumeClaim, path string) error {
	if *claim.Spec.StorageClassName != sizedClass {
		return nil
	}
	size := fmt.Sprint("size=", claim.Spec.Resources.Requests.Storage().Value())
	if mounted(ctx, path) {
		return command(ctx, "mount", "-o", "remount,"+size, path)
	}
	return command(ctx, "mount", "-t", "tmpfs", "-o", "mode=755,"+size, "tmpfs", path)
}

func unmount(ctx context.Context, path string) error {
	if !mounted(ctx, path) {
		return nil
	}
	return command(ctx, "umount", path)
}

func mounted(ctx context.Context, path string) bool {
	return command(ctx, "mountpoint", path) == nil
}

func command(ctx context.Context, name string, args ...string) error {
	if output, err := exec.CommandContext(ctx, name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %v: %w: %s", name, args, err, output)
	}
	return nil
}
