apiVersion: v2
name: casement
description: The default pool as release 0.1 of the chart held it, and nothing else
version: 0.1.0
