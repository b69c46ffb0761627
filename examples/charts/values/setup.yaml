role: job
