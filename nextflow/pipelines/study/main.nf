include { METHLOOM_LINEAGE as FIT } from '../../modules/methloom/lineage/main'
include { METHLOOM_SCORE } from '../../modules/methloom/score/main'
include { METHLOOM_SIMULATE_LINEAGE } from '../../modules/methloom/simulate/lineage/main'
include { FINISH ; asFile ; filesOf ; gathered ; settingsOf ; start } from '../../subworkflows/parameters'
include { treeAndIslands } from '../../subworkflows/samples'

workflow {
    start('score')
    def fitting = settingsOf('lineage')
    // Intervals should cover at their nominal rate when the truth comes from the fit's own priors.
    def simulation = [from_priors: true] + fitting.subMap(['model', 'preset']) + settingsOf('simulate lineage')
    def seed = fitting.get('seed', 1) as Integer
    def further = filesOf('simulate lineage', [:])

    METHLOOM_SIMULATE_LINEAGE(
        channel.of(1..(params.replicates as Integer)).map { number -> [[id: "study${number}"], seed + number] + further },
        asFile(simulation),
    )
    truths = METHLOOM_SIMULATE_LINEAGE.out.results
    FIT(
        truths.map { meta, folder ->
            def calls = folder.listFiles().findAll { each -> each.name.endsWith('.gz') }.sort()
            [meta, folder.resolve('samples.csv'), calls, '', []] + filesOf('lineage', treeAndIslands(folder))
        },
        asFile(fitting + [report: false]),
    )
    METHLOOM_SCORE(gathered(truths).combine(gathered(FIT.out.results)).map { folders -> [[id: 'score']] + folders })
    FINISH(METHLOOM_SCORE.out.results)
}
